// An agent's slash commands and skills. Each runs as a message, and so has a turn.
#pragma once

#include "core/machine.h"

namespace berth::core {

void on(Machine& self, const CommandsListed& listed);
Result<> check_command(const State& state, const Content& content);

}  // namespace berth::core
