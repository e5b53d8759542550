// Finding, starting and stopping the daemon.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "connection/connection.h"
#include "connection/remote.h"
#include "io/paths.h"

namespace berth::client {

struct Daemon {
  Connection connection;
  Json hello;  // Its answer to `hello`.
};

// The running daemon, if there is one. It starts none, but waits for one that is starting.
Result<std::optional<Daemon>> find_daemon(const io::Paths& paths, const Until& until = {});

// Whether none has ever run, or `stop_daemon` has ended it. What only looks then starts none.
bool is_switched_off(const io::Paths& paths);

// Returns once no daemon runs, and says whether one did. Until a new command comes, neither keepers
// nor reconnecting clients start another.
Result<bool> stop_daemon(const io::Paths& paths);

// Connects one client to the daemon, again and again.
class Dialer {
 public:
  explicit Dialer(io::Paths paths, std::optional<Remote> remote = {})
      : paths_(std::move(paths)), remote_(std::move(remote)) {}

  // Starts the daemon if needed. The first time, that undoes `stop_daemon`; later it waits instead,
  // for as long as it takes. conflict if the daemon has another journal than the first one had.
  Result<Daemon> dial(const Until& until = {});

  const std::optional<Remote>& remote() const { return remote_; }
  // Of a remote that it has reached.
  const Json& place() const { return place_; }
  const io::Paths& paths() const { return paths_; }

 private:
  Result<Daemon> dial_remote(const Remote& remote, const Until& until);
  Result<Daemon> check_journal(Daemon daemon);

  io::Paths paths_;
  std::optional<Remote> remote_;
  Json place_;
  std::optional<std::string> journal_;  // Set once it has connected.
};

}  // namespace berth::client
