// What berth does in a session's worktrees beside its agent: setup, teardown and landing. Each
// blocks, and does no harm when it is repeated after a kill.
#pragma once

#include <functional>
#include <string>

#include "core/state.h"
#include "git/runner.h"
#include "io/paths.h"

namespace berth::daemon::chores {

struct Site {
  io::Paths paths;
  std::string session;  // Its id.
  git::User user;
  core::Worktree worktree;
  // Adds to the session's log.
  std::function<void(api::events::Notice)> tell;
  // Whether the commands of that worktree may run. False if the user has declined, and an error if
  // they have yet to say.
  std::function<Result<bool>(const std::string& folder, const api::Commands&)> may_run;
};

// Those of the checkout that it was made from, so that an agent's edit changes nothing.
Result<api::Commands> commands_of(const core::Worktree& worktree);

// Notes what the worktree owes, and gives it a block of free ports that is not among `taken`.
Result<> prepare(const io::Paths& paths, core::Worktree& worktree, const std::vector<int>& taken);

Result<> set_up(Site site);
Result<> tear_down(Site site);
api::Landed land(Site site, const api::Land& asked, const std::string& title);

void forget(const io::Paths& paths, const std::string& session);

}  // namespace berth::daemon::chores
