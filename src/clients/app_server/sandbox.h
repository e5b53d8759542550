// What stands in for Codex's sandbox on another agent. Codex's UI asks for `read-only` even when
// its user has asked for nothing, so to refuse every sandbox would be to refuse the UI.
#pragma once

#include <string_view>

#include "base/json.h"
#include "base/result.h"

namespace berth::bridges::app_server {

// Changes the parameters of `session/create` so that the agent writes and runs nothing unasked.
// False if berth cannot see to that, for the sandbox that the UI sends unasked; any other is
// refused.
Result<bool> stand_in_for(std::string_view sandbox, std::string_view protocol, Object& create);

}  // namespace berth::bridges::app_server
