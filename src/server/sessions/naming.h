// The names of a new session's worktrees.
#pragma once

#include "core/state.h"
#include "io/paths.h"

namespace berth::daemon {

// A branch's, from a few words about the work. The session's id makes it unique.
std::string branch_for(std::string_view words, const std::string& id);

// Gives each worktree its folder, and the session its own.
void name_worktrees(const io::Paths& paths, core::State& state);

}  // namespace berth::daemon
