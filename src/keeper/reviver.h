// Starts the daemon when it has vanished.
//
// Every keeper notices at the same moment. The one that gets the start lock starts the daemon, and
// keeps that lock until its next try, so a thousand keepers start no more daemons than one would.
#pragma once

#include <optional>

#include "base/time.h"
#include "io/fd.h"
#include "io/paths.h"

namespace berth::keeper {

class Reviver {
 public:
  // No daemon has connected yet.
  Reviver(io::Paths paths, Millis now);

  void connected(Millis now);
  void disconnected(Millis now);

  // When to call `advance`. None while connected, or after `berth daemon stop`.
  std::optional<Millis> deadline() const { return try_at_; }
  void advance(Millis now);

 private:
  void start_unless_running();

  io::Paths paths_;
  io::Fd start_lock_;
  Millis delay_;
  Millis connected_at_ = 0;
  std::optional<Millis> try_at_;
};

}  // namespace berth::keeper
