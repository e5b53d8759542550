#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "base/limits.h"

namespace berth::keeper {

// The daemon's numbered writes that the agent has not been fed yet.
class Input {
 public:
  // Twice what DaemonSide lets the daemon have under way. Past it the connection is dropped.
  static constexpr std::size_t kMaxBytes = 2 * kMaxFrameBytes;

  // Takes each number once. False if too much is waiting already.
  bool take(std::uint64_t number, std::string_view bytes);

  bool empty() const { return writes_.empty(); }
  // What is left of the oldest write, and how much of that has now been fed.
  std::string_view next() const { return std::string_view(writes_.front()).substr(fed_bytes_); }
  void fed(std::size_t size);

  // The highest number whose write has been fed whole.
  std::uint64_t written() const { return taken_ - writes_.size(); }

 private:
  std::deque<std::string> writes_;
  std::size_t bytes_ = 0;      // In all of them.
  std::size_t fed_bytes_ = 0;  // Of the first.
  std::uint64_t taken_ = 0;    // The number of the last.
};

}  // namespace berth::keeper
