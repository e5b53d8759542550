// What has to be looked up or done on disk before a session's next process can start.
#pragma once

#include <vector>

#include "agents/agents.h"

namespace berth::daemon {

struct Plan {
  Program program;
  adapters::Launch launch;
  std::vector<api::Rule> rules;
};

Result<Plan> plan_launch(const io::Paths& paths, const core::State& state, adapters::Setup setup);

// Says how to mend a session whose folder or program is no longer where it was.
Error with_remedy(Error error, const core::State& state);

// Copies the conversation to the home of the account that the intent names.
Result<> carry_conversation(const io::Paths& paths, const core::State& state,
                            const api::Setup& setup);

// Some agents would let a second process write to a conversation, and lose turns without a word.
Result<> check_free(const Program& program, const std::string& conversation);

// The conversation's turns, as the agent has them on record.
Result<std::vector<core::PastTurn>> read_turns(const io::Paths& paths, const core::State& state,
                                               const adapters::Setup& setup);

// The agent's own terminal UI on the conversation, short of the marker. With `remote`, the UI is
// instead a client of the app-server at that address.
Result<keeper::Agent> open_command(const io::Paths& paths, const core::State& state,
                                   const adapters::Setup& setup, const std::string& remote);

}  // namespace berth::daemon
