// What a session's sandbox holds its agent's commands to. The agent enforces that.
#pragma once

#include "agents/agents.h"

namespace berth::daemon {

// Gives the launch its sandbox, or says why that could not be enforced.
Result<> confine(const io::Paths& paths, const core::State& state, Program& program,
                 adapters::Launch& launch);

// Fails unless the system has that program, which a sandbox needs.
Result<> check_installed(const std::string& program, std::string_view package);

// Removes its temporary folder. It blocks.
void forget_sandbox(const io::Paths& paths, const core::State& state);

}  // namespace berth::daemon
