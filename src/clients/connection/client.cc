#include "connection/client.h"

#include <fmt/format.h>

#include <mutex>

#include "io/system.h"

namespace berth::client {
namespace {

// If the connection breaks this often on one call, then that is what breaks it.
constexpr int kMaxTries = 50;
constexpr Millis kRetryMillis = 20;
// Further ones are closed after their call.
constexpr std::size_t kMaxIdleConnections = 4;
constexpr std::int64_t kPageEvents = 2000;
// A daemon that takes longer learns it from the end of the connection.
constexpr Millis kUnsubscribeMillis = 2000;

// The data is moved, since it may be megabytes.
api::Event event_from(Json& json) {
  Object* const fields = json.if_object();
  Json data = fields != nullptr ? std::exchange((*fields)["data"], nullptr) : Json();
  auto event = decode_leniently<api::Event>(json);
  event.data = std::move(data);
  return event;
}

}  // namespace

struct Client::Shared {
  explicit Shared(Dialer first) : dialer(std::move(first)) {}

  Dialer copy_dialer() {
    const std::scoped_lock lock(mutex);
    return dialer;
  }

  std::mutex mutex;
  // The last that connected. So no later connection undoes a `daemon stop`, or takes another
  // journal for this one.
  Dialer dialer;
  std::vector<Connection> idle;
};

Client::Client(io::Paths paths, std::optional<Remote> remote)
    : shared_(std::make_shared<Shared>(Dialer(std::move(paths), std::move(remote)))) {}

Result<Json> Client::call_on(std::optional<Connection>& connection, std::string_view method,
                             const Object& params, const Until& until) const {
  for (int tries = 1;; ++tries) {
    if (!connection) {
      Dialer dialer = shared_->copy_dialer();
      auto daemon = dialer.dial(until);
      BERTH_TRY(daemon);
      connection = std::move(daemon->connection);
      const std::scoped_lock lock(shared_->mutex);
      shared_->dialer = std::move(dialer);
    }
    auto result = connection->call(method, params, until);
    if (!connection->closed()) return result;
    connection.reset();
    if (is_cut_short(result.error())) return result;
    if (tries == kMaxTries) {
      return fail(ErrorKind::internal,
                  fmt::format("{}, {} times in a row; see {}", result.error().message, kMaxTries,
                              shared_->copy_dialer().paths().log()));
    }
    if (tries > 1) BERTH_TRY(pause(kRetryMillis, until));
  }
}

Result<Json> Client::call(std::string_view method, const Object& params, const Until& until) const {
  std::optional<Connection> connection;
  std::unique_lock lock(shared_->mutex);
  std::vector<Connection>& idle = shared_->idle;
  if (!idle.empty()) {
    connection = std::move(idle.back());
    idle.pop_back();
  }
  lock.unlock();
  auto result = call_on(connection, method, params, until);
  lock.lock();
  if (connection && idle.size() < kMaxIdleConnections) idle.push_back(std::move(*connection));
  return result;
}

Result<Json> Client::change(std::string_view method, Object params, const Until& until) const {
  if (!params.contains("opId")) params["opId"] = io::random_uuid();
  return call(method, params, until);
}

Result<> Client::read(const std::string& session, api::ReadEvents range,
                      const std::function<bool(api::Event& event)>& on_event,
                      const Until& until) const {
  range.after = range.after.value_or(0);
  range.limit = kPageEvents;
  for (bool more = true; more;) {
    Object params = encode_object(range);
    params["session"] = session;
    auto page = call(api::ReadEvents::kMethod.name, params, until);
    BERTH_TRY(page);
    more = View(*page)["more"].is_true();
    if (View(*page)["events"].items().empty()) break;
    for (Json& json : page->at("events").as_array()) {
      api::Event event = event_from(json);
      range.after = event.seq;
      if (!on_event(event)) return {};
    }
  }
  return {};
}

Result<> Client::replay(const std::string& session, std::int64_t through, const OnEvent& on_event,
                        const Until& until) const {
  return read(
      session, {.before = through + 1},
      [&](const api::Event& event) {
        on_event(event);
        return true;
      },
      until);
}

Follower Client::follow(std::string session, api::Subscribe filter) const {
  return {*this, std::move(session), std::move(filter)};
}

Result<Object> Client::place(const Until& until) const {
  if (!shared_->copy_dialer().remote()) return own_place();
  if (shared_->copy_dialer().place().is_null()) BERTH_TRY(request("", api::Hello{}, until));
  return View(shared_->copy_dialer().place()).object();
}

Result<> Follower::open(const Until& until) {
  Object params = encode_object(filter_);
  put(params, "session", session_);
  const auto reply = client_.call_on(connection_, api::Subscribe::kMethod.name, params, until);
  if (!reply) connection_.reset();
  BERTH_TRY(reply);
  const auto subscribed = decode_leniently<api::Subscribed>(*reply);
  subscription_ = subscribed.subscription;
  filter_.after = filter_.after.value_or(subscribed.seq);
  opened_at_ = io::now().steady;
  return {};
}

Result<api::Event> Follower::next(const Until& until) {
  while (!until.stop.stop_requested()) {
    if (!connection_) BERTH_TRY(open(until));
    Connection& connection = connection_.value();
    auto message = connection.receive(until);
    if (connection.closed()) {
      connection_.reset();
      if (io::now().steady - opened_at_ < kRetryMillis) BERTH_TRY(pause(kRetryMillis, until));
      continue;
    }
    BERTH_TRY(message);
    const View view = *message;
    if (view["method"].text() != "event" || !view["params"]["event"]) continue;
    api::Event event = event_from(message->at("params").at("event"));
    if (std::cmp_less_equal(event.seq, filter_.after.value_or(0))) continue;
    filter_.after = event.seq;
    return event;
  }
  return cut_short();
}

void Follower::close() {
  if (!connection_) return;
  static_cast<void>(connection_->call(api::Unsubscribe::kMethod.name,
                                      encode_object(api::Unsubscribe{subscription_}),
                                      Until{}.within(kUnsubscribeMillis)));
  connection_.reset();
}

std::jthread Follower::watch(OnEvent on_event, std::function<void(const Error&)> on_failure) && {
  return std::jthread([follower = std::move(*this), on_event = std::move(on_event),
                       on_failure = std::move(on_failure)](const std::stop_token& stop) mutable {
    auto event = follower.next({stop});
    for (; event; event = follower.next({stop})) on_event(*event);
    if (!stop.stop_requested() && on_failure) on_failure(event.error());
  });
}

}  // namespace berth::client
