#pragma once

#include <string>

#include "api/results.h"
#include "terminal/display.h"

namespace berth::views {

bool needs_force(const api::Rewound& preview);

// What a rewind has done, or else would do.
std::string render_rewind(const Style& style, const api::Rewound& rewind, bool is_done);

}  // namespace berth::views
