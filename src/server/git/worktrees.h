// A session's own git worktree. Each of these blocks, and does no harm when it is repeated after a
// crash.
#pragma once

#include "core/state.h"
#include "git/runner.h"

namespace berth::daemon::git {

// Checks the branch out in the worktree's folder, and makes the branch if there is none. A failure
// leaves neither behind.
Result<core::Worktree> make(const User& user, core::Worktree worktree);

// Removes the folders, unless that could lose anything: then `kept` says what. A branch that has
// landed goes with them.
core::Worktree hand_back(const User& user, core::Worktree worktree);

// Each on the commit that the worktree names, from the copy in `checkout` where that has one.
Result<> check_out_submodules(const User& user, const std::string& checkout,
                              const std::string& folder);

// Takes from a worktree that is there the branch that it is on, and where its repository is now.
void catch_up(const User& user, core::Worktree& worktree);

}  // namespace berth::daemon::git
