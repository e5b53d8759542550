#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "base/limits.h"

namespace berth::keeper {

// The agent's output that the daemon has not stored yet, by its offset in the whole stream.
class Output {
 public:
  // Room for a frame that is still arriving besides one that is being stored. Once it is full the
  // keeper stops reading, so the agent waits and nothing drops.
  static constexpr std::size_t kMaxBytes = 2 * kMaxFrameBytes;
  // Large enough for malloc to map each block by itself, so that a dropped one frees its memory.
  static constexpr std::size_t kBlockBytes = 256 * kKiB;

  std::uint64_t begin() const { return begin_; }
  std::uint64_t end() const { return end_; }
  bool full() const { return end_ - begin_ >= kMaxBytes; }

  void append(std::string_view bytes);

  // Some of the bytes from `offset` on, which must be held.
  std::string_view from(std::uint64_t offset) const;

  void drop_before(std::uint64_t offset);

 private:
  std::deque<std::string> blocks_;  // All but the last are full.
  std::string spare_;  // A dropped one, kept during a burst: fresh pages cost more than the copy.
  std::uint64_t first_block_ = 0;  // The offset at which it starts.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace berth::keeper
