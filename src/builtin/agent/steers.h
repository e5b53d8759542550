// Messages that wait to join the running turn at its next step.
#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "models/message.h"

namespace berth::builtin {

inline constexpr std::size_t kMaxSteers = 1000;

struct Steer {
  std::vector<models::Block> blocks;
  std::function<void(bool taken)> settle;  // Called once.
};

// Any thread may use it.
class Steers {
 public:
  void open() {
    const std::scoped_lock lock(mutex_);
    is_open_ = true;
  }

  // One that cannot join is settled at once.
  void add(Steer steer) {
    std::unique_lock lock(mutex_);
    if (is_open_ && waiting_.size() < kMaxSteers) return waiting_.push_back(std::move(steer));
    lock.unlock();
    steer.settle(false);
  }

  std::vector<Steer> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(waiting_, {});
  }

  // Unless one waits. This is one step, so that none slips in behind a turn that is ending.
  bool try_close() {
    const std::scoped_lock lock(mutex_);
    is_open_ = !waiting_.empty();
    return !is_open_;
  }

  void close() {
    while (!try_close()) {
      for (const Steer& steer : take()) steer.settle(false);
    }
  }

 private:
  std::mutex mutex_;
  bool is_open_ = false;
  std::vector<Steer> waiting_;
};

}  // namespace berth::builtin
