// Runs a repository's own command.
#pragma once

#include "chores/chores.h"
#include "io/fd.h"

namespace berth::daemon::chores {

// Waits for the lock of that name, until the site is stopped. `notice` is told if it has to wait.
Result<io::Fd> await_lock(const Site& site, const std::string& name, const std::string& notice);

// Waits until all that an earlier daemon started for the session has ended. What the site starts
// from now on holds the lock in its turn.
Result<io::Fd> take_over(Site& site);

struct Finish {
  int code = 0;
  std::string tail;  // Of its output.
};

// Its output goes to the log, and all that it starts ends with it, or with the daemon. The files
// that it makes count as having come with the worktree. An error if it was stopped, or too slow.
Result<Finish> run_command(const Site& site, const core::Worktree& worktree,
                           const std::string& name, const std::string& command,
                           std::optional<Millis> timeout = {});

}  // namespace berth::daemon::chores
