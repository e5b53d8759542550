// Threads for a client's calls, since those block.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/result.h"

namespace berth::client {

inline constexpr std::size_t kMaxWorkers = 512;

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// Runs each piece of work on a thread of its own. Any thread may use it.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  // busy past kMaxWorkers, and once it has stopped.
  Result<> run(std::function<void(const std::stop_token& stop)> work);

  // It begins once the earlier work with this key has ended. An empty key waits for none.
  Result<> run_in_order(const std::string& key,
                        std::function<void(const std::stop_token& stop)> work);

  // Returns once all work has. Not for a worker to call.
  void stop();
  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::mutex mutex_;
  std::list<std::future<void>> running_;
  std::map<std::string, std::shared_future<void>> latest_;
};

}  // namespace berth::client
