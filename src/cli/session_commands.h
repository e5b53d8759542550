// What `run` shares with `new`.
#pragma once

#include "cli/context.h"

namespace berth::cli {

Operand agent_operand();
Options creation_options();

// Creates the session that those describe, with this process's environment.
Result<Json> create_session(Context& context);

}  // namespace berth::cli
