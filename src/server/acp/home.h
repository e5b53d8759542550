// ACP has no way to move a conversation to another folder, and these agents file theirs by folder.
// Each function files one under the program's, and does nothing if it is there or is not found.
#pragma once

#include <string>

#include "agents/agents.h"

namespace berth::daemon {

Result<> refile_for_gemini(const Program& program, const std::string& conversation);
Result<> refile_for_opencode(const Program& program, const std::string& conversation);

}  // namespace berth::daemon
