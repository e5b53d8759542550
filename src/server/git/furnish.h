// What a new worktree gets from another checkout, beyond what git checks out.
#pragma once

#include "git/runner.h"

namespace berth::daemon::git {

// The ignored files that its .worktreeinclude names. None that is there is replaced.
Result<> copy_included(const User& user, const std::string& checkout, const std::string& folder);

// Makes `folder`, which is on the same commit, have the same uncommitted work.
Result<> copy_uncommitted(const User& user, const std::string& checkout, const std::string& folder);

}  // namespace berth::daemon::git
