#include "bridges/link.h"

#include <fmt/format.h>

#include "io/system.h"

namespace berth::bridges {
namespace {

constexpr std::size_t kMaxIdleConnections = 4;
constexpr std::int64_t kPageEvents = 2000;
constexpr auto kLookEvery = std::chrono::milliseconds(5);

// Runs `work` with an Until that comes when `stop` does.
template <class Work>
auto until_stopped(const std::stop_token& stop, Work work) -> decltype(work(client::Until{})) {
  const auto wake = io::make_pipe();
  BERTH_TRY(wake);
  const std::stop_callback on_stop(stop, [&] { (void)io::write_all(wake->write.get(), "."); });
  return work(client::Until{.readable = {wake->read.get()}});
}

}  // namespace

client::Client Link::take() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return first_.another();
  client::Client client = std::move(idle_.back());
  idle_.pop_back();
  return client;
}

void Link::give_back(client::Client client) {
  const std::scoped_lock lock(mutex_);
  // So that no later connection undoes a `daemon stop`, or takes another journal for this one.
  first_ = client.another();
  if (idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(client));
}

Result<Json> Link::call(std::string_view method, const Object& params,
                        const std::stop_token& stop) {
  client::Client client = take();
  auto result =
      until_stopped(stop, [&](const auto& until) { return client.call(method, params, until); });
  give_back(std::move(client));
  return result;
}

Result<Json> Link::change(std::string_view method, Object params, const std::stop_token& stop) {
  params.emplace("opId", io::random_uuid());
  return call(method, params, stop);
}

Result<> Link::read(const std::string& session, std::int64_t after, std::int64_t through,
                    const std::function<void(View event)>& on_event, const std::stop_token& stop) {
  while (after < through) {
    const auto page =
        call("event/read", {{"session", session}, {"after", after}, {"limit", kPageEvents}}, stop);
    BERTH_TRY(page);
    for (const View event : View(*page)["events"].items()) {
      after = event["seq"].integer().value_or(through);
      if (after <= through) on_event(event);
    }
    if (!View(*page)["more"].is_true()) break;
  }
  return {};
}

std::jthread Link::watch(Watch watch) {
  std::unique_lock lock(mutex_);
  client::Follower follower = first_.follow(watch.session, watch.after, watch.client);
  lock.unlock();
  return std::jthread([watch = std::move(watch),
                       follower = std::move(follower)](const std::stop_token& stop) mutable {
    const Result<> ended = until_stopped(stop, [&](const client::Until& until) -> Result<> {
      while (!stop.stop_requested()) {
        const auto event = follower.next(until);
        BERTH_TRY(event);
        watch.on_event(*event);
      }
      return {};
    });
    if (!stop.stop_requested() && watch.on_failure) watch.on_failure(ended.error());
  });
}

Result<Json> await_session(Link& link, const std::string& session,
                           const std::future<Result<Json>>& change,
                           const std::function<bool(View session)>& shows,
                           const std::stop_token& stop) {
  while (true) {
    const bool has_reply = change.wait_for(kLookEvery) == std::future_status::ready;
    Result<Json> current = link.call("session/get", {{"session", session}}, stop);
    if (has_reply || stop.stop_requested() || (current && shows(*current))) return current;
  }
}

Result<> Workers::run(std::function<void(const std::stop_token& stop)> work) {
  const std::scoped_lock lock(mutex_);
  running_.remove_if([](const std::future<void>& one) { return is_ready(one); });
  if (stop_.stop_requested()) return fail(ErrorKind::busy, "the bridge is closing");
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

}  // namespace berth::bridges
