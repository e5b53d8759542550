#include "connection/dialer.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>

#include "base/text.h"
#include "connection/login.h"
#include "io/daemon_start.h"
#include "io/file.h"
#include "io/socket.h"

namespace berth::client {
namespace {

// For a daemon to answer, start or exit.
constexpr Millis kPatienceMillis = 30'000;
constexpr Millis kLookAgainMillis = 5;
constexpr Millis kRetryWhileStoppedMillis = 200;
constexpr Millis kRetryLinkMillis = 1000;
// Of daemons that vanish without saying why.
constexpr int kMaxStarts = 5;
// The rest is not read.
constexpr std::size_t kMaxComplaintBytes = 16 * kKiB;

// Tells the end of our own patience from the caller's Until.
Failure explain(const Error& error, const io::Paths& paths, const Until& callers) {
  if (!is_cut_short(error) || callers.has_come()) return fail(error);
  return fail(ErrorKind::internal,
              fmt::format("the daemon has not responded for {} s; see {}, or end the process that "
                          "holds {}",
                          kPatienceMillis / 1000, paths.log(), paths.lock()));
}

// Returns once the new daemon listens or has exited, with what it wrote to stderr.
Result<std::string> start_and_listen(const io::Paths& paths, const Until& until) {
  BERTH_TRY(io::make_folder(paths.state));
  auto pipe = io::make_pipe();
  BERTH_TRY(pipe);
  BERTH_TRY(io::start_daemon(paths, pipe->write.get(), scope_command()));
  pipe->write = io::Fd();
  const Until patience = until.within(kPatienceMillis);
  std::string complaint;
  do {
    if (const auto ready = wait_for(pipe->read.get(), POLLIN, patience); !ready) {
      return explain(ready.error(), paths, until);
    }
  } while (io::read_some(pipe->read.get(), complaint, kKiB) &&
           complaint.size() < kMaxComplaintBytes);
  std::string_view reason = trim(complaint);
  if (constexpr std::string_view kPrefix = "berthd: "; reason.starts_with(kPrefix)) {
    reason.remove_prefix(kPrefix.size());
  }
  return std::string(reason);
}

}  // namespace

Result<std::optional<Daemon>> find_daemon(const io::Paths& paths, const Until& until) {
  const Until patience = until.within(kPatienceMillis);
  for (Millis delay = 1;; delay = std::min(delay + 1, kLookAgainMillis)) {
    if (auto socket = io::connect_to(paths.socket())) {
      Connection connection(std::move(*socket));
      auto hello = connection.call("hello", {}, patience);
      if (hello) return Daemon{std::move(connection), std::move(*hello)};
      if (!connection.closed()) return fail(hello.error());
    } else if (!io::exists(paths.lock()) && socket.error().kind != ErrorKind::not_found) {
      return fail(socket.error());  // The folder itself is out of reach.
    } else if (!io::is_locked(paths.lock())) {
      return std::nullopt;
    }
    if (const auto paused = pause(delay, patience); !paused) {
      return explain(paused.error(), paths, until);
    }
  }
}

bool is_switched_off(const io::Paths& paths) {
  return !io::exists(paths.journal()) || io::exists(paths.stopped());
}

Result<bool> stop_daemon(const io::Paths& paths) {
  const Until patience = Until{}.within(kPatienceMillis);
  bool was_running = false;
  while (true) {
    auto found = find_daemon(paths);
    BERTH_TRY(found);
    std::optional<Daemon>& daemon = *found;
    if (!daemon) {
      if (io::exists(paths.stopped()) || !io::is_folder(paths.state)) return was_running;
      // A keeper may be about to start one, so leave the marker and look again.
      BERTH_TRY(io::write_file(paths.stopped(), ""));
      continue;
    }
    was_running = true;
    const auto reply = daemon->connection.call("daemon/stop", {}, patience);
    if (reply) break;
    if (!daemon->connection.closed() || patience.has_come())
      return explain(reply.error(), paths, {});
  }
  // Once the marker is gone, the lock may belong to a daemon that a newer command started.
  while (io::is_locked(paths.lock()) && io::exists(paths.stopped())) {
    if (const auto paused = pause(kLookAgainMillis, patience); !paused) {
      return explain(paused.error(), paths, {});
    }
  }
  return true;
}

Result<Daemon> Dialer::dial_remote(const Remote& remote, const Until& until) {
  while (true) {
    auto greeted = connect_to(remote, until);
    auto hello = greeted ? greeted->connection.call("hello", {}, until) : fail(greeted.error());
    if (hello) {
      place_ = std::move(greeted->place);
      return check_journal({std::move(greeted->connection), std::move(*hello)});
    }
    if (!remote.is_patient || !journal_) return fail(hello.error());
    BERTH_TRY(pause(kRetryLinkMillis, until));
  }
}

Result<Daemon> Dialer::dial(const Until& until) {
  if (remote_) return dial_remote(*remote_, until);
  std::string complaint;
  for (int starts = 0;;) {
    if (!journal_) io::remove_file(paths_.stopped());
    auto found = find_daemon(paths_, until);
    BERTH_TRY(found);
    if (std::optional<Daemon>& daemon = *found) return check_journal(std::move(*daemon));
    if (!complaint.empty())
      return fail(ErrorKind::internal, "the daemon cannot start: " + complaint);
    if (journal_ && !io::is_folder(paths_.state)) {
      return fail(ErrorKind::conflict, fmt::format("the folder {} was deleted", paths_.state));
    }
    if (journal_ && io::exists(paths_.stopped())) {
      BERTH_TRY(pause(kRetryWhileStoppedMillis, until));
      continue;
    }
    if (++starts > kMaxStarts) {
      return fail(ErrorKind::internal,
                  fmt::format("the daemon exits as soon as it starts; see {}", paths_.log()));
    }
    auto said = start_and_listen(paths_, until);
    BERTH_TRY(said);
    complaint = std::move(*said);
  }
}

Result<Daemon> Dialer::check_journal(Daemon daemon) {
  const std::string journal = View(daemon.hello)["journal"].string();
  if (journal_ && *journal_ != journal) {
    return fail(ErrorKind::conflict,
                fmt::format("the journal in {} was replaced meanwhile, so its sessions and events "
                            "are others now; start over",
                            remote_ ? remote_->name : paths_.state));
  }
  journal_ = journal;
  return daemon;
}

}  // namespace berth::client
