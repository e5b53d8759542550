#include "sessions/work.h"

#include "agents/conversations.h"
#include "agents/launch.h"
#include "git/worktrees.h"
#include "sessions/checkpointing.h"
#include "sessions/inherit.h"
#include "sessions/rewinding.h"

namespace berth::daemon {
namespace {

Result<std::vector<core::PastTurn>> read_inheritance(const io::Paths& paths,
                                                     const core::Recounting& source,
                                                     const std::stop_token& stop) {
  auto journal = journal::Journal::open_to_read(paths.journal());
  BERTH_TRY(journal);
  auto inheritance =
      inherit(*journal, {.number = source.parent, .before = source.before}, "", stop);
  BERTH_TRY(inheritance);
  return std::move(inheritance->turns);
}

Result<> forget_conversations(const io::Paths& paths, const core::State& state) {
  if (state.rewinds == 0) return forget_conversation(paths, state.conversation);
  auto journal = journal::Journal::open_to_read(paths.journal());
  BERTH_TRY(journal);
  const auto all = conversations_of(*journal, state);
  BERTH_TRY(all);
  for (const std::string& conversation : *all) BERTH_TRY(forget_conversation(paths, conversation));
  return {};
}

}  // namespace

Lane lane_of(core::Job job) {
  if (job == core::Job::checkpoint || job == core::Job::plan_rewind ||
      job == core::Job::restore_files)
    return Lane::checkpoint;
  return job == core::Job::make_worktree || job == core::Job::return_worktree ? Lane::worktree
                                                                              : Lane::conversation;
}

Result<core::JobResult> SessionWork::operator()(const std::stop_token& stop) const {
  BERTH_TRY(setup);
  const git::User user{setup->env, stop, setup->traits};
  core::Worktree worktree = core::worktree_in(state).value_or(core::Worktree{});
  switch (job) {
    case core::Job::checkpoint: return take_owed(place_of(paths, state, user), state);
    case core::Job::make_worktree: return git::make(user, worktree);
    case core::Job::return_worktree:
      // For `diff`, once the folder has gone.
      if (state.life == core::Life::closing)
        (void)checkpoints::take(place_of(paths, state, user), "last");
      if (!shares_folder) return git::hand_back(user, worktree);
      git::catch_up(user, worktree);
      worktree.kept = "another open session works in it";
      return worktree;
    case core::Job::read_turns:
      if (!state.recounting || state.recounting->parent == 0)
        return read_turns(paths, state, *setup);
      return read_inheritance(paths, *state.recounting, stop);
    case core::Job::read_log:
      return read_inheritance(paths, {.parent = state.number, .before = INT64_MAX}, stop);
    case core::Job::plan_rewind:
      return journal::Journal::open_to_read(paths.journal())
          .and_then([&](journal::Journal journal) {
            return plan_rewind(journal, place_of(paths, state, user), state,
                               state.intent.value().rewind.value());
          });
    case core::Job::restore_files:
      return restore_files(place_of(paths, state, user), state.restoring.value());
    case core::Job::forget:
      if (state.is_removed) BERTH_TRY(forget_conversations(paths, state));
      BERTH_TRY(checkpoints::forget(paths, state.id));
      return {};
    case core::Job::erase: return {};
    case core::Job::carry: break;
  }
  BERTH_TRY(carry_conversation(paths, state, *setup));
  return {};
}

}  // namespace berth::daemon
