// The course of a session's worktree: made before its first launch and on each restore, and handed
// back once its last process has gone.
#include <fmt/format.h>

#include "core/session.h"

namespace berth::core {

bool Session::awaits_job() {
  if (job_of(state_)) return true;
  if (!state_.worktree) return false;
  Tenure& tenure = state_.worktree->tenure;
  const bool is_leaving = state_.life == Life::closing || state_.life == Life::deleting;
  if (tenure == Tenure::none && !is_leaving) tenure = Tenure::making;
  if (tenure == Tenure::held && is_leaving) tenure = Tenure::returning;
  return tenure == Tenure::making || tenure == Tenure::returning;
}

void Session::worktree_changed(const Result<Worktree>& worktree) {
  Worktree& own = state_.worktree.value();
  const bool was_making = own.tenure == Tenure::making;
  if (worktree) own = *worktree;
  if (!worktree && !was_making) own.kept = "a check failed: " + worktree.error().message;
  own.kept = fit_note(own.kept);
  own.tenure = worktree && was_making ? Tenure::held : Tenure::none;
  if (!worktree && was_making) {
    const std::string message = fit_note("cannot make the worktree: " + worktree.error().message);
    end_turn(Outcome::failed, Fault{Cause::launch, message});
    if (state_.life == Life::creating || state_.life == Life::restoring) {
      state_.life = state_.life == Life::creating ? Life::deleted : Life::closed;
    }
    answer_waiters(Until::ready, fail(worktree.error().kind, message));
  } else if (!own.kept.empty()) {
    on(Notice{fmt::format("The worktree {} is kept: {}", state_.settings.cwd, own.kept)});
  }
}

}  // namespace berth::core
