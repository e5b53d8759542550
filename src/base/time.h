#pragma once

#include <cstdint>

namespace berth {

using Millis = std::int64_t;

// One reading of both clocks. Pure code is handed one, and never reads a clock itself.
struct Time {
  Millis wall = 0;    // Since the Unix epoch.
  Millis steady = 0;  // Never jumps, and stands still while the machine is suspended.
};

}  // namespace berth
