// When a worktree's setup, teardown and landing run. Each is a job, which Stop can end.
#pragma once

#include "core/job.h"
#include "core/machine.h"

namespace berth::core {

// How many times a landing with `fix` turns to the agent.
inline constexpr int kMaxFixes = 3;

Verdict on(Machine& self, const Land& land, const std::string& op);

// Starts the one that is due, if nothing is in its way.
void advance_chores(Machine& self);
// Whether no message may reach the agent yet.
bool awaits_setup(const State& state);
// Whether no turn may open.
bool is_landing(const State& state);
// Returns whether one is running.
bool stop_chore(Machine& self);
void chore_ended(Machine& self, const Result<JobResult>& result);

}  // namespace berth::core
