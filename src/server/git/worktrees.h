// A session's own git worktree. Each of these blocks, and does no harm when it is repeated after a
// crash.
#pragma once

#include "core/state.h"
#include "git/runner.h"

namespace berth::daemon::git {

// Checks the branch out in the worktree's folder, and makes the branch if there is none. A failure
// leaves neither behind.
Result<core::Worktree> make(const User& user, core::Worktree worktree);

// Removes the folder, unless that could lose anything: then `kept` says what.
core::Worktree hand_back(const User& user, core::Worktree worktree);

// Takes from a worktree that is there the branch that it is on, and where its repository is now.
void catch_up(const User& user, core::Worktree& worktree);

}  // namespace berth::daemon::git
