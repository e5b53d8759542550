#pragma once

#include <string>

#include "cli/command.h"
#include "terminal/display.h"

namespace berth::cli {

// `berth --help`.
std::string render_overview(const Style& style);

// `berth COMMAND --help`.
std::string render_help(const Style& style, const Command& command);

// Every command with its options, in Markdown, for docs/commands.md.
std::string render_reference();

}  // namespace berth::cli
