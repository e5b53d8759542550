// The slow work that a session waits for. It follows from the stored state, so a later daemon owes
// the same. A session has one job at a time, starts no process meanwhile, and closes only after it.
#pragma once

#include <variant>

#include "core/state.h"

namespace berth::core {

BOOST_DEFINE_ENUM_CLASS(Job,
                        make_worktree,  // These two give the worktree,
                        return_worktree,
                        carry,  // this one nothing: the conversation goes to the intent's account,
                        read_turns)  // and this one the turns that the agent has on record.

using JobResult = std::variant<std::monostate, Worktree, std::vector<PastTurn>>;

inline std::optional<Job> job_of(const State& state) {
  const Tenure tenure = state.worktree ? state.worktree->tenure : Tenure::none;
  if (tenure == Tenure::making) return Job::make_worktree;
  if (tenure == Tenure::returning) return Job::return_worktree;
  if (state.loan && state.process.phase == Phase::none) return Job::read_turns;
  if (!state.intent || state.intent->stage != Stage::preparing) return std::nullopt;
  return state.intent->lend ? Job::read_turns : Job::carry;
}

}  // namespace berth::core
