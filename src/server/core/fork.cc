#include "core/fork.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "core/recap.h"
#include "core/rewind.h"
#include "core/view.h"

namespace berth::core {
namespace {

// Nothing if the parent has no turn that its agent would know.
Result<std::optional<Origin>> origin_for(const State& parent, const Fork& fork,
                                         const Inheritance& inheritance) {
  if (parent.history == OnRecord::none && !parent.origin) return std::nullopt;
  const std::string& agent = parent.settings.agent;
  const bool is_at_end = inheritance.is_all && !parent.turn && !parent.ending;
  if (!parent.capabilities.fork) {
    return fail(ErrorKind::unsupported, fmt::format("{} cannot fork a conversation", agent));
  }
  if (!is_at_end && !parent.capabilities.fork_at) {
    if (fork.at.empty()) {
      return fail(ErrorKind::busy,
                  fmt::format("{} forks only between turns; wait for this one", agent));
    }
    return fail(ErrorKind::unsupported,
                fmt::format("{} can fork only at the conversation's end", agent));
  }
  if (!is_at_end && inheritance.mark.empty()) {
    if (inheritance.turns.empty()) return std::nullopt;
    return fail(ErrorKind::conflict,
                fmt::format("{} has no record of that turn to fork at; choose a later one", agent));
  }
  // A fork with no turn of its own may not be on the agent's record yet.
  if (parent.history == OnRecord::none)
    return Origin{parent.origin.value().conversation, inheritance.mark};
  // A mark is better than the end, which moves if the parent goes on while the fork is launching.
  const bool is_marked = parent.capabilities.fork_at && !inheritance.turns.empty() &&
                         !inheritance.turns.back().mark.empty();
  return Origin{parent.conversation, inheritance.mark, !is_marked && is_at_end};
}

Seed seed_of(const State& parent, const Fork& fork, const Worktree& worktree, std::string store) {
  Seed seed{worktree.folder, std::move(store)};
  const std::int64_t last =
      fork.at.empty() ? parent.turns : to_integer(fork.at.substr(1)).value_or(parent.turns);
  for (std::int64_t turn = last + 1; turn <= parent.turns; ++turn) {
    std::string id = fmt::format("t{}", turn);
    if (!taken_back_of(parent.taken_back, id).value_or(Halves{}).files)
      seed.later_turns.push_back(std::move(id));
  }
  return seed;
}

Offspring handed_over(State state, const Fork& fork, std::vector<PastTurn> turns) {
  Recap recap = recap_of(turns);
  Start start{std::move(turns), "", {.is_unmarked = true}};
  if (!recap.text.empty())
    start.notice = fmt::format("{} goes on from {}, and gets this log with the next message. {}",
                               fork.agent, state.settings.agent, recap.left_out);
  state.recap = std::move(recap.text);
  state.first_mode.clear();
  state.settings.agent = fork.agent;
  state.settings.model = fork.model;
  state.settings.account = fork.account;
  state.settings.effort.clear();
  state.settings.relay = false;
  return {std::move(state), std::move(start)};
}

// Its branch and folder get their names with the session.
Worktree worktree_like(const Worktree& parent, Seed seed) {
  return {.repository = parent.repository,
          .subfolder = parent.subfolder,
          .checkout = parent.checkout,
          .start = parent.head.empty() ? parent.branch : parent.head,
          .onto = parent.onto,
          .seed = std::move(seed),
          .added = parent.added};
}

}  // namespace

Result<> check_forkable(const State& parent) {
  if (parent.left_account) {
    return fail(ErrorKind::conflict,
                fmt::format("{} moves to its new account when it is restored; restore it first",
                            label_of(parent)));
  }
  if (!parent.loan && !parent.intent && !parent.restoring && parent.life != Life::deleting &&
      parent.life != Life::creating)
    return {};
  return fail(ErrorKind::busy, fmt::format("{} is {}; fork it once it is idle", label_of(parent),
                                           name_of(status_of(parent))));
}

Result<Offspring> fork_of(const State& parent, const Fork& fork, Inheritance inheritance) {
  if (taken_back_of(parent.taken_back, fork.at).value_or(Halves{}).conversation) {
    return fail(ErrorKind::conflict,
                fmt::format("turn {} was taken back; `berth rewind {} --undo` brings it back",
                            fork.at, parent.number));
  }
  const bool changes_agent = !fork.agent.empty();
  const auto found = changes_agent ? std::nullopt : origin_for(parent, fork, inheritance);
  BERTH_TRY(found);
  const std::optional<Origin>& origin = *found;
  State state{.id = fork.id, .settings = settings_to_launch(parent), .parent = parent.id};
  state.origin = origin;
  state.recap = parent.recap;
  if (const auto worktree = worktree_in(parent)) {
    state.worktree = worktree_like(*worktree, seed_of(parent, fork, *worktree, parent.id));
    for (const AddedFolder& added : added_folders(parent)) {
      const auto other = std::ranges::find(worktree->others, added.given, &Worktree::added);
      if (other != worktree->others.end())
        state.worktree->others.push_back(
            worktree_like(*other, seed_of(parent, fork, *other, added.store)));
    }
    state.has_moved = true;
  }
  state.first_mode = parent.first_mode;
  state.host = {.client = parent.host.client, .tools = parent.host.tools};
  state.settings.name = fork.name;
  state.settings.title = fork.title;
  if (changes_agent) return handed_over(std::move(state), fork, std::move(inheritance.turns));
  // The log shows only what the agent will know, and that ends at the mark.
  std::vector<PastTurn>& turns = inheritance.turns;
  while (!turns.empty() && (!origin || (!origin->whole && turns.back().mark.empty()))) {
    turns.pop_back();
  }
  return Offspring{std::move(state), {std::move(turns)}};
}

}  // namespace berth::core
