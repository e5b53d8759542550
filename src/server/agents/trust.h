// Whether an agent may run what a folder configures: hooks, MCP servers and plugins. Most agents
// ask that in their own UI, and skip the question when a host drives them.
//
// The user's word in the agent counts, and so does their word to berth. Of an agent's config berth
// takes only which folders it trusts, and never writes it.
#pragma once

#include <string>
#include <vector>

#include "agents/agents.h"
#include "api/results.h"

namespace berth::daemon {

// For the program's own folder.
api::Trust trust_in(const io::Paths& paths, const Program& program);

// Fails if a session's agent cannot be kept to `trust`.
Result<> check_trust(const api::Trust& trust, const Program& program);

// Makes the launch keep to `trust`, and has it say what it goes without.
void apply_trust(const api::Trust& trust, Program& program, adapters::Launch& launch);

// Those of the checkout that `cwd` is in.
Result<api::Commands> commands_at(const std::string& cwd);
// Whether they may run in that folder. False if the user has declined, and an error if they have
// yet to say.
Result<bool> may_run(const io::Paths& paths, const std::string& folder,
                     const api::Commands& commands);

// Those that the repository had when it was last trusted.
std::vector<api::Rule> trusted_rules(const io::Paths& paths, const std::string& root);

// It is on disk on return.
Result<api::TrustedFolder> set_trust(const io::Paths& paths, const api::SetTrust& set);

std::vector<api::TrustedFolder> list_trust(const io::Paths& paths);

}  // namespace berth::daemon
