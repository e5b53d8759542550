#include "core/worktree.h"

#include <fmt/format.h>

#include "core/job.h"
#include "core/life.h"
#include "core/output.h"
#include "core/turn.h"

namespace berth::core {

bool awaits_job(Machine& self) {
  if (job_of(self.state) || !self.state.checkpoints.owed.empty()) return true;
  if (!self.state.worktree) return false;
  Tenure& tenure = self.state.worktree->tenure;
  const bool is_leaving = self.state.life == Life::closing || self.state.life == Life::deleting;
  if (tenure == Tenure::none && !is_leaving) tenure = Tenure::making;
  if (tenure == Tenure::held && is_leaving && self.state.worktree->owes_teardown) {
    self.state.chore = Chore{ChoreKind::teardown};
    return true;
  }
  if (tenure == Tenure::held && is_leaving) tenure = Tenure::returning;
  return tenure == Tenure::making || tenure == Tenure::returning;
}

void worktree_changed(Machine& self, const Result<Worktree>& worktree) {
  Worktree& own = self.state.worktree.value();
  const bool was_making = own.tenure == Tenure::making;
  // A close that asks to discard it may have come while the job was running.
  const bool owes_discard = own.is_discarded && !(worktree && worktree->is_discarded);
  if (worktree && was_making && !own.subfolder && !own.folder.empty())
    self.state.settings.cwd = worktree->cwd();
  if (worktree) own = *worktree;
  own.is_discarded = owes_discard && worktree;
  if (!own.notice.empty()) on(self, Notice{std::exchange(own.notice, "")});
  if (!worktree && !was_making) own.kept = "a check failed: " + worktree.error().message;
  own.kept = fit_note(own.kept);
  own.tenure = worktree && (was_making || owes_discard) ? Tenure::held : Tenure::none;
  if (!worktree && was_making) {
    const std::string message = fit_note("cannot make the worktree: " + worktree.error().message);
    end_turn(self, Outcome::failed, Fault{Cause::launch, message});
    const Error error{worktree.error().kind, message};
    if (self.state.life == Life::creating || self.state.life == Life::restoring)
      return opening_failed(self, error);
    answer_waiters(self, Until::ready, fail(error));
  } else if (!own.kept.empty() && !own.is_discarded) {
    on(self, Notice{fmt::format("The worktree {} is kept: {}",
                                worktree_in(self.state).value().folder, own.kept)});
  }
}

bool discard_worktree(Machine& self) {
  std::optional<Worktree>& own = self.state.worktree;
  if (!own || (own->tenure == Tenure::none && own->kept.empty())) return false;
  own->is_discarded = true;
  if (own->tenure == Tenure::none) own->tenure = Tenure::held;
  return true;
}

}  // namespace berth::core
