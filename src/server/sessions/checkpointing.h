// Joins a session's state to its checkpoints. All of it blocks.
#pragma once

#include "checkpoints/checkpoints.h"
#include "core/job.h"

namespace berth::daemon {

using Places = std::vector<checkpoints::Place>;

// The session's own folder, or all of its worktree, and then those that were added.
Places places_of(const io::Paths& paths, const core::State& state, const git::User& user);

// The first of those that the session owes.
Result<core::Checkpointed> take_owed(const Places& places, const core::State& state);

// unsupported if there is nothing to begin from.
Result<api::Diff> diff_of(Places places, const core::State& state, const api::GetDiff& get);

}  // namespace berth::daemon
