#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace berth {

using Millis = std::int64_t;

// One reading of both clocks. Pure code is handed one, and never reads a clock itself.
struct Time {
  Millis wall = 0;    // Since the Unix epoch.
  Millis steady = 0;  // Never jumps, and stands still while the machine is suspended.
};

// Of two deadlines, either of which may be unset.
inline std::optional<Millis> earliest(std::optional<Millis> a, std::optional<Millis> b) {
  if (a && b) return std::min(*a, *b);
  return a ? a : b;
}

}  // namespace berth
