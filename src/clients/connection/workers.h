// Threads for a client's calls, since those block.
#pragma once

#include <condition_variable>
#include <cstdint>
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

// An urgent piece of work is a Stop, a close or an answer.
enum class Urgency : std::uint8_t { usual, urgent };

// Runs each piece of work on a thread of its own. Any thread may use it.
class Workers {
 public:
  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  // busy once it has stopped, and past kMaxWorkers. Urgent work has as many again, and past those
  // waits for one to end.
  Result<> run(std::function<void(const std::stop_token& stop)> work,
               Urgency urgency = Urgency::usual);

  // It begins once the earlier work with this key has ended. An empty key waits for none.
  // Only one thread may give work of one key.
  Result<> run_in_order(const std::string& key,
                        std::function<void(const std::stop_token& stop)> work,
                        Urgency urgency = Urgency::usual);

  // Returns once all work has, or after `patience`.
  void wait_for(std::chrono::seconds patience);

  // Returns once all work has. Not for a worker to call.
  void stop();
  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any ended_;
  std::size_t count_ = 0;  // Of the work that has not ended.
  std::list<std::future<void>> running_;
  std::map<std::string, std::shared_future<void>> latest_;
};

}  // namespace berth::client
