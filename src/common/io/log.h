#pragma once

#include <string>
#include <string_view>

#include "base/limits.h"

namespace berth::io {

inline constexpr std::size_t kMaxLogBytes = kMiB;
inline constexpr std::size_t kMaxLogLineBytes = 2 * kKiB;

// Adds a line with the time to the file at `path`. A full file first moves to `path`.1, replacing
// the one there. A log that cannot be written is not worth failing for, so this never does.
void append_to_log(const std::string& path, std::string_view text);

}  // namespace berth::io
