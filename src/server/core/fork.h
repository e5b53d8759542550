// What a fork takes from its parent, and where the parent's agent can fork at all.
#pragma once

#include "core/state.h"

namespace berth::core {

struct Inheritance {
  std::vector<PastTurn> turns;
  std::string mark;    // The last that any of them has.
  bool is_all = true;  // No turn that has ended is left out.
};

struct Offspring {
  State state;
  Start start;
};

Result<> check_forkable(const State& parent);
Result<Offspring> fork_of(const State& parent, const Fork& fork, Inheritance inheritance);

}  // namespace berth::core
