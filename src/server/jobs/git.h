// All that berth does with git. Each blocks, and does no harm when it is repeated after a crash.
#pragma once

#include <stop_token>
#include <string>

#include "core/state.h"
#include "io/process.h"

namespace berth::daemon::git {

struct Place {
  std::string folder;  // The session's.
  io::Environment environment;
  std::stop_token stop;
};

// Checks the branch out in the folder, and makes the branch if there is none.
Result<core::Worktree> make(const Place& place, core::Worktree worktree);

// Removes the folder, unless that could lose anything: then `kept` says what.
core::Worktree hand_back(const Place& place, core::Worktree worktree);

// From the commit that the session began on to its files as they are, untracked ones included.
// unsupported outside a repository.
Result<std::string> diff(const Place& place, const std::optional<core::Worktree>& worktree,
                         Millis created);

}  // namespace berth::daemon::git
