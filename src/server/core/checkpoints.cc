#include "core/checkpoints.h"

#include "core/output.h"
#include "core/turn.h"

namespace berth::core {
namespace {

// Only an agent that begins turn after turn by itself can get so far ahead. Further ones have none.
constexpr std::size_t kMaxOwedCheckpoints = 64;

}  // namespace

bool awaits_checkpoint(Machine& self, Turn& turn) {
  std::vector<Checkpoint>& owed = self.state.checkpoints.owed;
  if (std::exchange(turn.outset, Outset::asked) != Outset::asked)
    owed.push_back({Moment::before, turn.id});
  return !owed.empty();
}

bool owe_last_checkpoint(Machine& self, const Turn& turn) {
  std::vector<Checkpoint>& owed = self.state.checkpoints.owed;
  if (owed.size() >= kMaxOwedCheckpoints) return false;
  Moment moment = Moment::after;
  if (turn.outset == Outset::due) {
    const bool has_worked = turn.message.empty() || self.state.process.works_unasked;
    moment = has_worked ? Moment::after_unasked : Moment::after_unsent;
  }
  owed.push_back({moment, turn.id});
  return moment != Moment::after_unsent;
}

void advance_checkpoints(Machine& self) {
  Checkpoints& own = self.state.checkpoints;
  const Phase phase = self.state.process.phase;
  if (own.outset == Outset::due && phase == Phase::launching) {
    own.outset = Outset::asked;
    own.owed.push_back({Moment::first});
    self.first_checkpoint_deadline = self.now.steady + kFirstCheckpointWait;
  }
  // A stopped turn's commands may still be writing.
  if (!own.owed.empty() && !job_of(self.state) && phase != Phase::draining) own.is_taking = true;
}

void checkpoint_taken(Machine& self, const Result<Checkpointed>& taken) {
  Checkpoints& own = self.state.checkpoints;
  const Checkpoint done = own.owed.at(0);
  own.owed.erase(own.owed.begin());
  own.is_taking = false;
  if (done.moment == Moment::first) self.first_checkpoint_deadline.reset();
  if (!std::exchange(own.is_failing, !taken) && !taken) {
    on(self, Notice{"There is no checkpoint for now, so turns cannot be shown or taken back: " +
                    taken.error().message});
  }
  if (taken) {
    const std::string left_out = fit_note(taken->left_out);
    if (!left_out.empty() && std::exchange(own.left_out, left_out) != left_out)
      on(self, Notice{left_out});
    if (self.state.worktree && !taken->branch.empty()) self.state.worktree->branch = taken->branch;
    Changes& changes = self.state.changes;
    if (done.moment != Moment::before) changes.branch = taken->branch;
    if (const auto& counted = taken->changes) {
      changes = {changes.branch, counted->files, counted->added, counted->removed,
                 changes.overlaps};
      self.state.touched = taken->touched;
    }
  }
  if (done.moment != Moment::before && self.state.ending && self.state.ending->turn.id == done.turn)
    show_end(self, taken ? taken->files_changed : 0);
}

}  // namespace berth::core
