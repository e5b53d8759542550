// What every bridge needs: the daemon's API from any thread, and threads to wait on.
#pragma once

#include <functional>
#include <future>
#include <stop_token>
#include <string>
#include <thread>

#include "connection/client.h"
#include "connection/workers.h"

namespace berth::bridges {

using client::is_ready;
using client::Urgency;
using client::Workers;

// A restart of the daemon is invisible through it. A call that `stop` cuts short may have taken
// effect.
class Link {
 public:
  explicit Link(io::Paths paths) : client_(std::move(paths)) {}

  Result<Json> call(std::string_view method, const Object& params, const std::stop_token& stop);
  Result<Json> change(std::string_view method, Object params, const std::stop_token& stop);
  template <class Params>
  auto request(std::string_view session, const Params& params, const std::stop_token& stop) {
    return client_.request(session, params, {stop});
  }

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
  client::Client client_;
};

// The event that opened it, without `seq`.
Json opening_of(const api::OpenAsk& ask);

}  // namespace berth::bridges
