// From a session's agent and account to the program, arguments and environment that run it.
#pragma once

#include <string>

#include "adapters/adapter.h"
#include "config/config.h"
#include "core/state.h"
#include "keeper/orders.h"

namespace berth::daemon {

struct Descriptor;

struct Program {
  // Empty if it is not set.
  std::string variable(const std::string& name) const;

  adapters::Protocol protocol = adapters::Protocol::acp;
  keeper::Agent agent;
  std::string home;     // The account's, if it has one.
  std::string sign_in;  // What a person types to sign it in, if berth knows.
  std::vector<std::string> sign_in_argv;
  std::optional<Millis> park_after;
  std::vector<api::McpServer> mcp_servers;    // Those of the config.
  api::Sandbox sandbox = api::Sandbox::none;  // The config's defaults for a new session.
  bool network = false;
  const Descriptor* descriptor = nullptr;  // Of the agent that it is, whatever the config calls it.
};

// Those that berth knows and those in the config.
Result<api::AgentList> list_agents(const io::Paths& paths, const std::string& cwd,
                                   const io::Environment& inherited);

// An error unless the agent is known or configured, whether or not it is installed.
Result<> check_agent(const Config& config, const std::string& name);

// `inherited` is the environment that the creating client passed. An error names what is missing.
Result<Program> find_agent(const io::Paths& paths, const core::Settings& settings,
                           io::Environment inherited);

// For an agent that is only asked about itself. It gets an empty folder, so that it runs nothing
// from the caller's.
Result<Program> find_agent_to_probe(const io::Paths& paths, core::Settings settings,
                                    io::Environment inherited);

// Where the agents that berth knows keep their sign-ins, with those of every account.
Result<std::vector<std::string>> find_homes(const io::Paths& paths,
                                            const io::Environment& environment);

// Replaces a leading "~/".
Result<std::string> expand_home(const std::string& path, const io::Environment& environment);

// The home that the program will use, be it an account's or its usual one.
Result<std::string> home_of(const Program& program);

api::ToRun describe(const keeper::Agent& command);

}  // namespace berth::daemon
