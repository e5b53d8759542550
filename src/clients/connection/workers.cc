#include "connection/workers.h"

#include <fmt/format.h>

namespace berth::client {

Result<> Workers::run(std::function<void(const std::stop_token& stop)> work, Urgency urgency) {
  std::unique_lock lock(mutex_);
  if (urgency == Urgency::urgent)
    ended_.wait(lock, token(), [&] { return count_ < 2 * kMaxWorkers; });
  running_.remove_if([](const std::future<void>& one) { return is_ready(one); });
  if (stop_.stop_requested()) return fail(ErrorKind::busy, "this client is closing");
  if (urgency == Urgency::usual && count_ >= kMaxWorkers) {
    return fail(ErrorKind::busy,
                fmt::format("{} calls are under way; retry when some end", kMaxWorkers));
  }
  ++count_;
  // As with a thread, an exception ends the program, and is not kept in the future.
  running_.push_back(std::async(std::launch::async, [this, work = std::move(work)]() noexcept {
    work(token());
    const std::scoped_lock ending(mutex_);
    --count_;
    ended_.notify_all();
  }));
  return {};
}

Result<> Workers::run_in_order(const std::string& key,
                               std::function<void(const std::stop_token& stop)> work,
                               Urgency urgency) {
  if (key.empty()) return run(std::move(work), urgency);
  const auto done = std::make_shared<std::promise<void>>();
  std::shared_future<void> end = done->get_future();
  std::unique_lock lock(mutex_);
  std::erase_if(latest_, [](const auto& entry) { return is_ready(entry.second); });
  const std::shared_future<void> before = latest_.contains(key) ? latest_.at(key) : decltype(end)();
  lock.unlock();
  BERTH_TRY(run(
      [work = std::move(work), before, done](const std::stop_token& stop) {
        if (before.valid()) before.wait();
        work(stop);
        done->set_value();
      },
      urgency));
  lock.lock();
  latest_[key] = std::move(end);
  return {};
}

void Workers::wait_for(std::chrono::seconds patience) {
  std::unique_lock lock(mutex_);
  ended_.wait_for(lock, patience, [&] { return count_ == 0; });
}

void Workers::stop() {
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  const std::list<std::future<void>> running = std::move(running_);
  running_.clear();
  lock.unlock();
}

}  // namespace berth::client
