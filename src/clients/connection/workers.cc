#include "connection/workers.h"

#include <fmt/format.h>

namespace berth::client {

Result<> Workers::run(std::function<void(const std::stop_token& stop)> work) {
  const std::scoped_lock lock(mutex_);
  running_.remove_if([](const std::future<void>& one) { return is_ready(one); });
  if (stop_.stop_requested()) return fail(ErrorKind::busy, "this client is closing");
  if (running_.size() == kMaxWorkers) {
    return fail(ErrorKind::busy,
                fmt::format("{} calls are under way; retry when some end", kMaxWorkers));
  }
  // As with a thread, an exception ends the program, and is not kept in the future.
  running_.push_back(std::async(
      std::launch::async, [work = std::move(work), stop = token()]() noexcept { work(stop); }));
  return {};
}

Result<> Workers::run_in_order(const std::string& key,
                               std::function<void(const std::stop_token& stop)> work) {
  if (key.empty()) return run(std::move(work));
  const auto done = std::make_shared<std::promise<void>>();
  std::unique_lock lock(mutex_);
  std::erase_if(latest_, [](const auto& entry) { return is_ready(entry.second); });
  const std::shared_future<void> before = std::exchange(latest_[key], done->get_future().share());
  lock.unlock();
  return run([work = std::move(work), before, done](const std::stop_token& stop) {
    if (before.valid()) before.wait();
    work(stop);
    done->set_value();
  });
}

void Workers::stop() {
  stop_.request_stop();
  std::unique_lock lock(mutex_);
  const std::list<std::future<void>> running = std::move(running_);
  running_.clear();
  lock.unlock();
}

}  // namespace berth::client
