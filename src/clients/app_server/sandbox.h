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

// The thread's sandbox, as a policy: the one that it was started with, if berth knows it.
Object sandbox_of(View session);

// Refuses a resume, a fork or a turn that asks for another sandbox than the thread has.
Result<> check_same_sandbox(View session, View params);

// Refuses a `config` that would be dropped, if it says anything about the sandbox.
Result<> check_droppable(View config);

}  // namespace berth::bridges::app_server
