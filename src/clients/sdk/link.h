// The client of the daemon, with the SDK's own ways to give up and to fail.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <stop_token>

#include "connection/client.h"
#include "sdk/convert.h"

namespace berth::sdk::detail {

// When one operation gives up: by its caller's Wait, or when its session is detached.
class Patience {
 public:
  explicit Patience(const Wait& wait, const std::stop_token& detached = {});

  // The reason to give up, if there is one by now.
  Result<> check() const;
  // `error` for the caller: if it says that a wait was cut short, then why.
  Error explain(const berth::Error& error) const;

  const client::Until& until() const { return until_; }

 private:
  std::stop_token cancelled_;
  std::stop_token detached_;
  std::stop_source either_;
  client::Until until_{either_.get_token()};
  std::stop_callback<std::function<void()>> on_cancelled_;
  std::stop_callback<std::function<void()>> on_detached_;
};

// What the exception that is being handled says.
std::string exception_text();

class Link {
 public:
  explicit Link(ClientOptions options);

  // Like those of client::Client.
  Result<Json> call(std::string_view method, const Object& params, const Patience& patience) const;
  Result<Json> change(std::string_view method, Object params, const Patience& patience) const;

  // Runs any other operation of the client's, which takes the client and an Until.
  template <class Value, class Operation>
  Result<Value> run(const Patience& patience, Operation operation) const {
    SDK_TRY(patience.check());
    if (!paths_) return public_error(paths_.error());
    auto result = operation(client_, patience.until());
    if (!result) return explain(result.error(), patience);
    if constexpr (std::is_void_v<Value>) {
      return {};
    } else {
      return std::move(*result);
    }
  }

  const client::Client& client() const { return client_; }

  // For a failure that has no caller. It runs the program's code.
  void report(const Error& error) const;

 private:
  Error explain(const berth::Error& error, const Patience& patience) const;

  const std::function<void(const Error&)> on_error_;
  const berth::Result<io::Paths> paths_;

  const client::Client client_;
};

// One subscription to a session's events, each once and in order. For one thread at a time.
class Feed {
 public:
  // Without `after`, it starts when it is opened. `owner` is the id of the owner of host tools.
  Feed(std::shared_ptr<Link> link, std::string session, std::optional<std::int64_t> after = {},
       std::string owner = {});

  Result<> open(const Patience& patience);
  // not_found after the event that says that the session was deleted.
  Result<api::Event> next(const Patience& patience);
  void close() { follower_.close(); }

 private:
  std::shared_ptr<Link> link_;
  client::Follower follower_;
  bool deleted_ = false;
};

}  // namespace berth::sdk::detail
