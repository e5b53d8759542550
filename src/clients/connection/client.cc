#include "connection/client.h"

#include <fmt/format.h>

#include "base/codec.h"
#include "io/system.h"

namespace berth::client {
namespace {

// If the connection breaks this often on one call, then that is what breaks it.
constexpr int kMaxTries = 50;
constexpr Millis kRetryMillis = 20;

Failure keeps_breaking(const Dialer& dialer, const Error& last) {
  return fail(ErrorKind::internal, fmt::format("{}, {} times in a row; see {}", last.message,
                                               kMaxTries, dialer.paths().log()));
}

}  // namespace

Result<Json> Client::call(std::string_view method, const Object& params, const Until& until) {
  for (int tries = 1;; ++tries) {
    if (!connection_) {
      auto daemon = dialer_.dial(until);
      BERTH_TRY(daemon);
      connection_ = std::move(daemon->connection);
    }
    auto result = connection_->call(method, params, until);
    if (!connection_->closed()) return result;
    connection_.reset();
    if (tries == kMaxTries) return keeps_breaking(dialer_, result.error());
    if (tries > 1) BERTH_TRY(pause(kRetryMillis, until));
  }
}

Result<Json> Client::change(std::string_view method, Object params, const Until& until) {
  if (!params.contains("opId")) params["opId"] = io::random_uuid();
  return call(method, params, until);
}

Result<Object> Client::place(const Until& until) {
  if (!dialer_.remote()) return own_place();
  if (dialer_.place().is_null()) BERTH_TRY(call("hello", {}, until));
  return View(dialer_.place()).object();
}

Result<Json> Follower::next(const Until& until) {
  while (true) {
    if (!connection_) {
      auto connection = subscribe(until);
      BERTH_TRY(connection);
      connection_ = std::move(*connection);
      connected_at_ = io::now().steady;
    }
    auto message = connection_->receive(until);
    if (connection_->closed()) {
      connection_.reset();
      if (io::now().steady - connected_at_ < kRetryMillis) BERTH_TRY(pause(kRetryMillis, until));
      continue;
    }
    BERTH_TRY(message);
    const View view = *message;
    const std::int64_t seq = view["params"]["event"]["seq"].integer().value_or(0);
    if (view["method"].text() != "event" || seq <= cursor_) continue;
    cursor_ = seq;
    return std::move(message->at("params").at("event"));
  }
}

Result<Connection> Follower::subscribe(const Until& until) {
  Object params{{"after", cursor_}};
  put(params, "session", session_);
  put(params, "client", client_);
  if (!types_.empty()) params["types"] = encode(types_);
  for (int tries = 1;; ++tries) {
    auto daemon = dialer_.dial(until);
    BERTH_TRY(daemon);
    const auto subscribed = daemon->connection.call("event/subscribe", params, until);
    if (subscribed) return std::move(daemon->connection);
    if (!daemon->connection.closed()) return fail(subscribed.error());
    if (tries == kMaxTries) return keeps_breaking(dialer_, subscribed.error());
    if (tries > 1) BERTH_TRY(pause(kRetryMillis, until));
  }
}

}  // namespace berth::client
