#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace berth::cli {

// Checks `words`, the command line without the program and the command, against the table. With
// --help among them, nothing else is required.
Result<Arguments> parse(const Command& command, const std::vector<std::string>& words);

}  // namespace berth::cli
