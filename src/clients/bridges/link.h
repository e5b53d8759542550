// What every bridge needs: the daemon's API from any thread, and threads to wait on.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "connection/client.h"

namespace berth::bridges {

inline constexpr std::size_t kMaxWorkers = 512;

// A restart of the daemon is invisible through it. A call that `stop` cuts short may have taken
// effect.
class Link {
 public:
  explicit Link(io::Paths paths) : first_(std::move(paths)) {}

  Result<Json> call(std::string_view method, const Object& params, const std::stop_token& stop);
  Result<Json> change(std::string_view method, Object params, const std::stop_token& stop);

  // Gives each of a session's events after `after`, up to and including `through`.
  Result<> read(const std::string& session, std::int64_t after, std::int64_t through,
                const std::function<void(View event)>& on_event, const std::stop_token& stop);

  struct Watch {
    std::string session;  // Empty for all.
    std::int64_t after = 0;
    std::string client;  // Of the owner of host tools.
    std::function<void(View event)> on_event;
    std::function<void(const Error& error)> on_failure;  // No event follows it.
  };
  // The callbacks run on the thread that it returns, so they must not destroy that.
  std::jthread watch(Watch watch);

 private:
  client::Client take();
  void give_back(client::Client client);

  std::mutex mutex_;
  client::Client first_;  // Makes no call, but the others begin as it.
  std::vector<client::Client> idle_;
};

template <class Future>
bool is_ready(const Future& future) {
  return future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

// Gives the session once `shows` says that a change has reached it, or that change has its reply.
Result<Json> await_session(Link& link, const std::string& session,
                           const std::future<Result<Json>>& change,
                           const std::function<bool(View session)>& shows,
                           const std::stop_token& stop);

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

}  // namespace berth::bridges
