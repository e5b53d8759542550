// A session as clients see it.
#pragma once

#include <string>

#include "core/state.h"

namespace berth::core {

// Always derived, so it cannot disagree with the state.
Status status_of(const State& state);

// Whether its keeper is to end the process tree. It is state, so that it holds after a restart too.
inline bool must_end_tree(const State& state) { return state.process.phase == Phase::ending; }

// A change in any of it is an event.
using Summary = events::SessionChanged;
Summary summary_of(const State& state);

SessionInfo describe(const State& state, const Queue& queue);
OpenAsk describe(const State& state, const Ask& ask);
std::optional<WorktreeInfo> worktree_of(const State& state);

// The settings of the current launch: with the change that it is to make, and with the model that
// the agent last had.
Settings settings_to_launch(const State& state);
const Lineage& lineage_to_launch(const State& state);

inline constexpr std::string_view kFreshEnv = "--fresh-env";

// One that the session works in besides its own.
struct AddedFolder {
  std::string given;
  std::string cwd;    // Where the agent finds it.
  std::string top;    // What its checkpoints cover.
  std::string store;  // Their name.
  std::string label;  // What its paths begin with, beside those of the session's own.
};
std::vector<AddedFolder> added_folders(const State& state);

// The command that gives the session a new process with that option.
std::string remedy_of(const State& state, std::string_view option);

// Refuses a call that was meant for another generation.
Result<> check_generation(const State& state, std::optional<std::int64_t> expected);

// "session 3", for messages.
std::string label_of(const State& state);

// Shortened, for a session's `latest`.
std::string last_line_of(std::string_view text);

}  // namespace berth::core
