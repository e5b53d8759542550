// Joins a session's state to its checkpoints. All of it blocks.
#pragma once

#include "checkpoints/checkpoints.h"
#include "core/job.h"

namespace berth::daemon {

// A session with a worktree of its own has checkpoints of all of that.
checkpoints::Place place_of(const io::Paths& paths, const core::State& state, git::User user);

// The first of those that the session owes.
Result<core::Checkpointed> take_owed(const checkpoints::Place& place, const core::State& state);

// Of one turn, or with none of the whole session. unsupported if there is nothing to begin from.
Result<api::Diff> diff_of(const checkpoints::Place& place, const core::State& state,
                          const std::string& turn);

}  // namespace berth::daemon
