#include "connection/wait.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "io/fd.h"
#include "io/system.h"

namespace berth::client {
namespace {

constexpr const char* kCutShort = "wait";

std::vector<pollfd> polls_of(const Until& until) {
  std::vector<pollfd> polls;
  polls.reserve(until.readable.size() + 2);
  for (const int fd : until.readable) polls.push_back({fd, POLLIN, 0});
  return polls;
}

Millis millis_left(const Until& until) {
  return until.deadline ? std::clamp<Millis>(*until.deadline - io::now().steady, 0, INT_MAX) : -1;
}

}  // namespace

Until Until::within(Millis millis) const {
  const Millis latest = io::now().steady + millis;
  return {stop, std::min(deadline.value_or(latest), latest), readable};
}

bool Until::has_come() const {
  std::vector<pollfd> polls = polls_of(*this);
  return stop.stop_requested() || millis_left(*this) == 0 ||
         (!polls.empty() && ::poll(polls.data(), polls.size(), 0) > 0);
}

Failure cut_short() { return fail({ErrorKind::busy, "gave up waiting for the daemon", kCutShort}); }

bool is_cut_short(const Error& error) {
  return error.kind == ErrorKind::busy && error.what == kCutShort;
}

Result<> wait_for(int fd, short events, const Until& until) {
  std::vector<pollfd> polls = polls_of(until);
  io::Pipe stopped;
  if (until.stop.stop_possible()) {
    BERTH_TRY(io::make_pipe().map([&](io::Pipe pipe) { stopped = std::move(pipe); }));
    polls.push_back({stopped.read.get(), POLLIN, 0});
  }
  const std::stop_callback on_stop(
      until.stop, [&] { static_cast<void>(io::write_all(stopped.write.get(), "!")); });
  polls.push_back({fd, events, 0});
  while (const Millis left = millis_left(until)) {
    const int ready = ::poll(polls.data(), polls.size(), static_cast<int>(left));
    if (ready < 0 && errno != EINTR) return io::errno_failure("wait for the daemon");
    if (ready == 1 && polls.back().revents != 0) return {};
    if (ready > 0) break;
  }
  return cut_short();
}

Result<> pause(Millis millis, const Until& until) {
  static_cast<void>(wait_for(-1, 0, until.within(millis)));
  if (until.has_come()) return cut_short();
  return {};
}

}  // namespace berth::client
