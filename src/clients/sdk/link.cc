#include "sdk/link.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "io/file.h"
#include "io/system.h"

namespace berth::sdk::detail {
namespace {

// If the connection breaks this often on one call, then that is what breaks it.
constexpr int kMaxTries = 50;
constexpr Millis kRetryMillis = 20;
// Further ones are closed after their call.
constexpr std::size_t kMaxIdleConnections = 4;
// A daemon that takes longer learns it from the end of the connection.
constexpr Millis kUnsubscribeMillis = 2000;
// A longer timeout is none, and would overflow a clock.
constexpr std::chrono::hours kMaxTimeout(24 * 365 * 100);

std::string library_folder() {
  Dl_info info{};
  std::string path(PATH_MAX, '\0');
  if (::dladdr(&kMaxTries, &info) == 0 || ::realpath(info.dli_fname, path.data()) == nullptr) {
    return "/";
  }
  return path.substr(0, path.rfind('/', path.find('\0')));
}

// Where there is none, the place where it belongs: a daemon that already runs will do.
std::string find_daemon_program(const io::Environment& environment) {
  const std::string folder = library_folder();
  const std::string installed = folder + "/" BERTH_BIN_FROM_LIB "/berthd";
  const std::string built = folder + "/../bin/berthd";
  for (const std::string& name : {installed, built, std::string("berthd")}) {
    if (const auto found = io::find_program(name, environment, io::absolute_path("")))
      return *found;
  }
  return installed;
}

berth::Result<io::Paths> paths_of(const ClientOptions& options) {
  io::Environment environment = io::current_environment();
  if (!options.home.empty()) environment["BERTH_HOME"] = options.home;
  auto paths = io::Paths::from(environment);
  BERTH_TRY(paths);
  paths->daemon =
      options.daemon.empty() ? find_daemon_program(environment) : io::absolute_path(options.daemon);
  return paths;
}

}  // namespace

Patience::Patience(const Wait& wait, const std::stop_token& detached)
    : cancelled_(wait.stop),
      detached_(detached),
      on_cancelled_(cancelled_, [this] { wake(); }),
      on_detached_(detached_, [this] { wake(); }) {
  if (pipe_) until_.readable.push_back(pipe_->read.get());
  if (wait.timeout && *wait.timeout < kMaxTimeout) until_ = until_.within(wait.timeout->count());
}

void Patience::wake() {
  if (either_.request_stop() && pipe_) static_cast<void>(io::write_all(pipe_->write.get(), "!"));
}

Result<> Patience::check() const {
  if (!pipe_) return public_error(pipe_.error());
  if (cancelled_.stop_requested()) return Error{ErrorKind::cancelled, "the call was cancelled"};
  if (detached_.stop_requested()) {
    return Error{ErrorKind::detached,
                 "this Session was detached or closed; Client::resume gives a new one"};
  }
  if (until_.deadline && io::now().steady >= *until_.deadline) {
    return Error{ErrorKind::timeout, "the timeout has passed; what was asked for may still happen"};
  }
  return {};
}

Error Patience::explain(const berth::Error& error) const {
  if (client::is_cut_short(error)) SDK_TRY(check());
  return public_error(error);
}

std::string exception_text() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

Link::Link(ClientOptions options) : on_error_(options.on_error), paths_(paths_of(options)) {}

Result<client::Connection> Link::dial(const Patience& patience) {
  if (!paths_) return public_error(paths_.error());
  std::unique_lock lock(mutex_);
  client::Dialer dialer = dialer_.value_or(client::Dialer(*paths_));
  lock.unlock();
  auto daemon = dialer.dial(patience.until());
  if (daemon) {
    lock.lock();
    if (!dialer_) dialer_ = std::move(dialer);
    return std::move(daemon->connection);
  }
  if (daemon.error().kind == berth::ErrorKind::not_found && !io::is_file(paths_->daemon)) {
    return Error{ErrorKind::not_found,
                 fmt::format("no daemon runs, and there is no {} to start; install berth and put "
                             "berthd on PATH, or set ClientOptions::daemon to its path",
                             paths_->daemon),
                 "daemon"};
  }
  return patience.explain(daemon.error());
}

Result<Json> Link::call_on(std::optional<client::Connection>& connection, std::string_view method,
                           const Object& params, const Patience& patience) {
  for (int tries = 1;; ++tries) {
    SDK_TRY(patience.check());
    if (!connection) {
      auto dialed = dial(patience);
      SDK_TRY(dialed);
      connection = std::move(*dialed);
    }
    auto result = connection->call(method, params, patience.until());
    if (result) return Wire::wrap(std::move(*result));
    if (!connection->closed()) return public_error(result.error());
    connection.reset();
    if (tries == kMaxTries) {
      return Error{ErrorKind::internal, fmt::format("{}, {} times in a row; see {}",
                                                    result.error().message, tries, paths_->log())};
    }
    static_cast<void>(client::pause(kRetryMillis, patience.until()));
  }
}

Result<Json> Link::call(std::string_view method, const Object& params, const Patience& patience) {
  std::optional<client::Connection> connection;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  auto result = call_on(connection, method, params, patience);
  const std::lock_guard lock(mutex_);
  if (connection && idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(*connection));
  return result;
}

Result<Json> Link::change(std::string_view method, Object params, const Patience& patience) {
  if (!params.contains("opId")) params["opId"] = io::random_uuid();
  return call(method, params, patience);
}

void Link::report(const Error& error) const {
  std::string line = error.message;
  try {
    if (on_error_) return on_error_(error);
  } catch (...) {
    line += "; then on_error threw: " + exception_text();
  }
  std::fprintf(stderr, "berth: %s\n", line.c_str());
}

Feed::Feed(std::shared_ptr<Link> link, std::string session, std::optional<std::int64_t> after,
           std::string owner)
    : link_(std::move(link)),
      session_(std::move(session)),
      cursor_(after),
      owner_(std::move(owner)) {}

Result<> Feed::open(const Patience& patience) {
  Object params{{"session", session_}};
  if (cursor_) params["after"] = *cursor_;
  put(params, "client", owner_);
  const auto reply = link_->call_on(connection_, "event/subscribe", params, patience);
  if (!reply) {
    connection_.reset();
    return reply.error();
  }
  subscription_ = (*reply)["subscription"];
  if (!cursor_) cursor_ = (*reply)["seq"].integer().value_or(0);
  return {};
}

Result<Event> Feed::next(const Patience& patience) {
  if (deleted_) {
    return Error{ErrorKind::not_found, fmt::format("session {} was deleted", session_), "session"};
  }
  while (true) {
    SDK_TRY(patience.check());
    if (!connection_) SDK_TRY(open(patience));
    auto received = connection_->receive(patience.until());
    if (connection_->closed()) {
      connection_.reset();
      static_cast<void>(client::pause(kRetryMillis, patience.until()));
      continue;
    }
    if (!received) return patience.explain(received.error());
    const Json message = Wire::wrap(std::move(*received));
    Event event = read_event(message["params"]["event"]);
    if (message["method"].text() != "event" || event.seq <= cursor_) continue;
    cursor_ = event.seq;
    deleted_ = event.type == "session.deleted";
    return event;
  }
}

void Feed::unsubscribe() {
  if (!connection_) return;
  static_cast<void>(connection_->call("event/unsubscribe",
                                      {{"subscription", Wire::unwrap(subscription_)}},
                                      client::Until{}.within(kUnsubscribeMillis)));
  connection_.reset();
}

}  // namespace berth::sdk::detail
