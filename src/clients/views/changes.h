// Patches and rewinds, for a person.
#pragma once

#include <string>

#include "api/results.h"
#include "terminal/display.h"

namespace berth::views {

// A binary file's bytes mean nothing on a screen.
std::string without_binary_data(std::string_view diff);
std::string render_omissions(const Style& style, const api::Diff& diff);

// A line for each file, and their sum.
std::string render_stat(const Style& style, const std::vector<api::FileStat>& files);

// As in "src/main.cc:10-12". Not a line.
std::string place_of(const api::Comment& comment);
std::string render_comment(const Style& style, const api::Comment& comment);

std::string taken_back_label(const api::Halves& halves);
// Of a turn of the session, as session/get gives that. Empty if it stands.
std::string taken_back_label(View session, std::string_view turn);

bool needs_force(const api::Rewound& preview);

// What a rewind has done, or else would do.
std::string render_rewind(const Style& style, const api::Rewound& rewind, bool is_done);

}  // namespace berth::views
