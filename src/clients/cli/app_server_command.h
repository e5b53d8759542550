#pragma once

#include "cli/context.h"

namespace berth::cli {

Command app_server_command();

// Runs the agent's own terminal UI as a client of the app-server bridge, until the UI ends.
// False, with nothing done, for an agent whose UI cannot be one.
Result<bool> open_through_bridge(Context& context, View session);

}  // namespace berth::cli
