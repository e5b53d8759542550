// What stands in for Codex's sandbox on another agent. Codex's UI asks for `read-only` even when
// its user has asked for nothing.
#pragma once

#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace berth::bridges::app_server {

// Changes the parameters of `session/create` so that the agent writes and runs nothing unasked.
// Refuses if berth cannot see to that.
Result<> stand_in_for_sandbox(std::string_view protocol, Object& create);

}  // namespace berth::bridges::app_server
