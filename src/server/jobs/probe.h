// A probe starts an agent, notes what it says of itself, and ends it. It belongs to no session and
// stores nothing: if the daemon dies, the next one sweeps its keeper away as a stray.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "agents/agents.h"

namespace berth::daemon {

struct Findings {
  core::Introduced introduced;
  std::optional<core::Ready> ready;
  std::vector<core::Model> models;
  std::vector<core::Adoptable> conversations;
  std::optional<Error> problem;
};

// It blocks until the agent's process has ended. `launch` need only say what is to be listed.
Result<Findings> probe(const io::Paths& paths, Program program, adapters::Launch launch,
                       const std::stop_token& stop);

api::AgentDescription describe(const std::string& agent, const Findings& findings);

}  // namespace berth::daemon
