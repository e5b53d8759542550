// A blocking client of the daemon, to which a restart of the daemon is invisible.
// An object belongs to one thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/json.h"
#include "connection/dialer.h"
#include "io/paths.h"

namespace berth::client {

// Gives each event once and in order, across reconnects. It has a connection of its own and reads
// only on demand, so events that nobody has asked for wait in the journal.
class Follower {
 public:
  // After being cut short it can be called again.
  Result<Json> next(const Until& until = {});

 private:
  friend class Client;
  Follower(Dialer dialer, std::string session, std::int64_t after, std::string client,
           std::vector<std::string> types)
      : dialer_(std::move(dialer)),
        session_(std::move(session)),
        client_(std::move(client)),
        types_(std::move(types)),
        cursor_(after) {}

  Result<Connection> subscribe(const Until& until);

  Dialer dialer_;
  std::string session_;
  std::string client_;
  std::vector<std::string> types_;
  Millis connected_at_ = 0;
  std::int64_t cursor_;  // The seq of the last event given.
  std::optional<Connection> connection_;
};

class Client {
 public:
  // The first call connects, and starts the daemon if needed.
  explicit Client(io::Paths paths, std::optional<Remote> remote = {})
      : dialer_(std::move(paths), std::move(remote)) {}

  // For a method that changes nothing. It is sent again if the connection breaks.
  Result<Json> call(std::string_view method, const Object& params = {}, const Until& until = {});

  // For a method that changes something. Every try has the same `opId`, the caller's or a new one,
  // so there is one effect.
  Result<Json> change(std::string_view method, Object params, const Until& until = {});

  // The events after seq `after`, of one session or, with an empty id, of all. The owner of host
  // tools gives its `client` id. No `types` stands for all.
  Follower follow(std::string session, std::int64_t after, std::string client = {},
                  std::vector<std::string> types = {}) const {
    return {dialer_, std::move(session), after, std::move(client), std::move(types)};
  }

  // The `env` and `cwd` that a command has on the daemon's machine.
  Result<Object> place(const Until& until = {});

  // A client of the same daemon, for another thread.
  Client another() const { return Client(dialer_); }

 private:
  explicit Client(Dialer dialer) : dialer_(std::move(dialer)) {}

  Dialer dialer_;
  std::optional<Connection> connection_;
};

}  // namespace berth::client
