#include "sessions/checkpointing.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/step.h"
#include "core/view.h"
#include "git/worktrees.h"

namespace berth::daemon {
namespace {

using core::Moment;
using core::Outset;

bool owes(const core::State& state, Moment moment, const std::string& turn) {
  return std::ranges::any_of(state.checkpoints.owed, [&](const core::Checkpoint& owed) {
    return owed.moment == moment && owed.turn == turn;
  });
}

Result<api::Diff> diff_of_turn(const checkpoints::Place& place, const core::State& state,
                               const std::string& turn) {
  if (!core::was_issued(turn, 't', state.turns)) {
    return not_found("turn",
                     fmt::format("{} has no turn {}; `berth log {}` shows its turns",
                                 core::label_of(state), core::fit_note(turn), state.number));
  }
  const bool is_running = state.turn && state.turn->id == turn;
  if (owes(state, Moment::before, turn) || owes(state, Moment::after_unsent, turn) ||
      (is_running && state.turn->outset == Outset::due && !state.turn->message.empty()))
    return api::Diff{};
  const bool is_open =
      is_running || owes(state, Moment::after, turn) || owes(state, Moment::after_unasked, turn);
  auto diff = checkpoints::diff(place, checkpoints::span_of(turn), is_open);
  if (diff || diff.error().what != "checkpoint") return diff;
  return not_found("checkpoint",
                   fmt::format("turn {} of {} has no checkpoints: it ran elsewhere, or none could "
                               "be taken then; `berth diff {}` shows the whole session",
                               turn, core::label_of(state), state.number));
}

}  // namespace

checkpoints::Place place_of(const io::Paths& paths, const core::State& state, git::User user) {
  checkpoints::Place place{paths, state.id, state.settings.cwd, std::move(user)};
  if (const auto worktree = core::worktree_in(state);
      worktree && (place.folder + "/").starts_with(worktree->folder + "/")) {
    place.folder = worktree->folder;
    if (state.checkpoints.outset == Outset::unknown) place.start = worktree->base;
  }
  return place;
}

Result<core::Checkpointed> take_owed(const checkpoints::Place& place, const core::State& state) {
  const core::Checkpoint& owed = state.checkpoints.owed.at(0);
  const checkpoints::Span span = checkpoints::span_of(owed.turn);
  const std::string name = owed.moment == Moment::first    ? checkpoints::kFirst
                           : owed.moment == Moment::before ? span.before
                                                           : span.after;
  // A later daemon may come to it long after clients saw the session begin, or the turn end.
  const bool is_seen =
      owed.moment == Moment::first || (owed.moment != Moment::before && !state.ending);
  if (owed.moment == Moment::after_unasked && !checkpoints::has(place, span.before))
    BERTH_TRY(checkpoints::name_latest(place, span.before));
  const auto left_out =
      is_seen && checkpoints::has(place, name) ? "" : checkpoints::take(place, name);
  // The agent cannot work there either, and that has its own error.
  if (!left_out && left_out.error().what == "folder") return {};
  BERTH_TRY(left_out);
  if (owed.moment == Moment::after_unsent) BERTH_TRY(checkpoints::name_latest(place, span.before));
  core::Worktree worktree = core::worktree_in(state).value_or(core::Worktree{});
  if (state.worktree && name == span.after) git::catch_up(place.user, worktree);
  return core::Checkpointed{*left_out, worktree.branch};
}

Result<api::Diff> diff_of(const checkpoints::Place& place, const core::State& state,
                          const std::string& turn) {
  if (!turn.empty()) return diff_of_turn(place, state, turn);
  const Outset outset = state.checkpoints.outset;
  if (outset != Outset::unknown && checkpoints::has(place, checkpoints::kFirst))
    return checkpoints::diff_since_first(place);
  if (outset == Outset::due || owes(state, Moment::first, "")) return api::Diff{};
  const core::Worktree worktree = state.worktree.value_or(core::Worktree{});
  return checkpoints::diff_since_commit(place, worktree.repository,
                                        worktree.head.empty() ? worktree.branch : worktree.head);
}

}  // namespace berth::daemon
