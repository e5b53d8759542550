// A Client's way to the daemon, for many threads and through the daemon's restarts.
//
// Every call in flight and every subscription has a connection to itself. So none waits for
// another, and there is no queue of events here: those that nobody has read wait in the journal.
#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include "connection/dialer.h"
#include "sdk/wire.h"

namespace berth::sdk::detail {

// When one operation gives up: by its caller's Wait, or when its session is detached.
class Patience {
 public:
  explicit Patience(const Wait& wait, const std::stop_token& detached = {});

  // The reason to give up, if there is one by now.
  Result<> check() const;
  // `error` for the caller: if it says that a wait was cut short, then why.
  Error explain(const berth::Error& error) const;

  // For a wait on a descriptor, and for one on a condition.
  const client::Until& until() const { return until_; }
  std::stop_token token() const { return either_.get_token(); }

 private:
  void wake();

  std::stop_token cancelled_;
  std::stop_token detached_;
  std::stop_source either_;
  berth::Result<io::Pipe> pipe_ = io::make_pipe();
  client::Until until_;
  std::stop_callback<std::function<void()>> on_cancelled_;
  std::stop_callback<std::function<void()>> on_detached_;
};

// What the exception that is being handled says.
std::string exception_text();

class Link {
 public:
  explicit Link(ClientOptions options);

  // Like those of client::Client.
  Result<Json> call(std::string_view method, const Object& params, const Patience& patience);
  Result<Json> change(std::string_view method, Object params, const Patience& patience);

  // Like `call`, on `connection`, which it opens and replaces as needed.
  Result<Json> call_on(std::optional<client::Connection>& connection, std::string_view method,
                       const Object& params, const Patience& patience);

  // For a failure that has no caller. It runs the program's code.
  void report(const Error& error) const;

 private:
  Result<client::Connection> dial(const Patience& patience);

  const std::function<void(const Error&)> on_error_;
  const berth::Result<io::Paths> paths_;

  std::mutex mutex_;
  std::optional<client::Dialer> dialer_;  // The first that connected, which knows the journal.
  std::vector<client::Connection> idle_;
};

// One subscription to a session's events, each once and in order. For one thread at a time.
class Feed {
 public:
  // Without `after`, it starts when it is opened. `owner` is the id of the owner of host tools.
  Feed(std::shared_ptr<Link> link, std::string session, std::optional<std::int64_t> after = {},
       std::string owner = {});

  Result<> open(const Patience& patience);
  // not_found after the event that says that the session was deleted.
  Result<Event> next(const Patience& patience);
  // Returns once the daemon knows. Destroying it unsubscribes too, by hanging up.
  void unsubscribe();

 private:
  std::shared_ptr<Link> link_;
  std::string session_;
  std::optional<std::int64_t> cursor_;
  std::string owner_;
  std::optional<client::Connection> connection_;
  Json subscription_;
  bool deleted_ = false;
};

}  // namespace berth::sdk::detail
