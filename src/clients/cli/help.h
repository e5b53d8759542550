#pragma once

#include <string>

#include "cli/command.h"
#include "terminal/display.h"

namespace berth::cli {

// `berth --help`.
std::string render_overview(const Style& style);

// `berth COMMAND --help`.
std::string render_help(const Style& style, const Command& command);

}  // namespace berth::cli
