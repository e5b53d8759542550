#include "reviver.h"

#include <algorithm>
#include <utility>

#include "io/daemon_start.h"
#include "io/file.h"

namespace berth::keeper {
namespace {

constexpr Millis kFirstDelayMillis = 100;
constexpr Millis kMaxDelayMillis = 30'000;
// A daemon that dies sooner than this after connecting may be crashing in a loop. The delay then
// keeps growing, up to this much.
constexpr Millis kSteadyMillis = 1000;

}  // namespace

Reviver::Reviver(io::Paths paths, Millis now)
    : paths_(std::move(paths)), delay_(kFirstDelayMillis), try_at_(now + delay_) {}

void Reviver::connected(Millis now) {
  connected_at_ = now;
  try_at_.reset();
  start_lock_ = io::Fd();
}

void Reviver::disconnected(Millis now) {
  const bool was_steady = now - connected_at_ >= kSteadyMillis;
  delay_ = was_steady ? kFirstDelayMillis : std::min(delay_, kSteadyMillis);
  try_at_ = now + delay_;
}

void Reviver::advance(Millis now) {
  if (!try_at_ || now < *try_at_) return;
  if (io::exists(paths_.stopped())) {
    // The command that clears the marker starts the daemon itself.
    try_at_.reset();
    start_lock_ = io::Fd();
    return;
  }
  start_unless_running();
  delay_ = std::min(2 * delay_, kMaxDelayMillis);
  try_at_ = now + delay_;
}

void Reviver::start_unless_running() {
  if (!start_lock_) {
    auto lock = io::try_lock(paths_.state + "/start.lock");
    if (!lock && lock.error().kind == ErrorKind::busy) return;
    // Any other failure, such as a full disk, is no reason to go without a daemon.
    if (lock) start_lock_ = std::move(*lock);
  }
  if (io::is_locked(paths_.lock())) {
    start_lock_ = io::Fd();
    return;
  }
  // There is nobody to tell of a failure. The next try follows, and a command would show the cause.
  static_cast<void>(io::start_daemon(paths_));
}

}  // namespace berth::keeper
