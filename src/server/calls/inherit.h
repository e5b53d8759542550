// A session's history, as a fork of it inherits it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/limits.h"
#include "core/past.h"
#include "journal/journal.h"

namespace berth::daemon {

inline constexpr std::size_t kMaxInheritedBytes = 512 * kMiB;

struct Inheritance {
  std::vector<core::PastTurn> turns;
  std::string mark;    // The last that any of them has.
  bool is_all = true;  // No turn that has ended is left out.
};

// The turns up to and including `last_turn`, or with none all that have ended. It has only the
// messages that reached the agent.
Result<Inheritance> inherit(journal::Journal& journal, std::int64_t number,
                            const std::string& last_turn);

}  // namespace berth::daemon
