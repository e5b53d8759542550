// Work that is too slow for the loop. Each chore has a thread, and shares nothing with the daemon:
// it gets copies, and its result is taken in a later pass.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "reactor/loop.h"

namespace berth::daemon {

class Chores {
 public:
  using Work = std::function<Result<Object>(const std::stop_token& stop)>;

  Chores(io::Loop& loop, std::size_t max_count);
  Chores(const Chores&) = delete;
  Chores& operator=(const Chores&) = delete;
  // Stops them, and waits.
  ~Chores();

  bool has(const std::string& key) const { return running_.contains(key); }
  bool is_full() const { return running_.size() >= max_count_; }

  // The loop wakes when it ends.
  void start(const std::string& key, Work work);
  std::map<std::string, Result<Object>> take_ended();

 private:
  struct Running {
    std::future<Result<Object>> result;
    std::future<void> thread;
  };

  std::size_t max_count_;
  io::Pipe wake_;
  io::Watch watch_;
  std::stop_source stop_;
  std::map<std::string, Running> running_;
};

}  // namespace berth::daemon
