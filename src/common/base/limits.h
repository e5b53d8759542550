// The limits that more than one program must agree on. docs/api.md says what happens past them.
#pragma once

#include <cstddef>

namespace berth {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

inline constexpr std::size_t kMaxFrameBytes = 64 * kMiB;
inline constexpr std::size_t kMaxFrameDepth = 128;

}  // namespace berth
