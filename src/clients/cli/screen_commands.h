#pragma once

#include "cli/command.h"
#include "cli/console.h"

namespace berth::cli {

Command attach_command();

// Whether there is a terminal for the picker.
bool can_pick();
// Of every host, or with `host` of that one alone.
Result<Exit> run_picker(Console& console, const std::string& host);

}  // namespace berth::cli
