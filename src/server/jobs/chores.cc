#include "jobs/chores.h"

#include "base/limits.h"
#include "io/socket.h"

namespace berth::daemon {

Chores::Chores(io::Loop& loop, std::size_t max_count)
    : max_count_(max_count), wake_(io::make_pipe().value()), watch_(loop, wake_.read.get(), [this] {
        std::string ignored;
        io::read_some(wake_.read.get(), ignored, kKiB);
        watch_.await_readable();
      }) {
  io::set_non_blocking(wake_.read.get());
  watch_.await_readable();
}

Chores::~Chores() { stop_.request_stop(); }

void Chores::start(const std::string& key, Work work) {
  std::promise<Result<Object>> promise;
  Running& running = running_[key];
  running.result = promise.get_future();
  running.thread = std::async(
      std::launch::async, [work = std::move(work), promise = std::move(promise),
                           stop = stop_.get_token(), wake = wake_.write.get()]() mutable {
        try {
          promise.set_value(work(stop));
        } catch (const std::exception& exception) {
          promise.set_value(fail(ErrorKind::internal,
                                 std::string("it failed inside the daemon: ") + exception.what()));
        }
        (void)io::write_all(wake, ".");
      });
}

std::map<std::string, Result<Object>> Chores::take_ended() {
  std::map<std::string, Result<Object>> ended;
  for (auto& [key, running] : running_) {
    if (running.result.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      ended[key] = running.result.get();
  }
  for (const auto& entry : ended) running_.erase(entry.first);
  return ended;
}

}  // namespace berth::daemon
