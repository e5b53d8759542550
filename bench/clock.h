#pragma once

#include <chrono>
#include <cstdint>

namespace berth::bench {

// On the monotonic clock, which all processes share.
inline std::int64_t micros() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace berth::bench
