// From a session's agent and account to the program, arguments and environment that run it.
#pragma once

#include <string>

#include "adapters/adapter.h"
#include "core/state.h"
#include "daemon/config.h"
#include "keeper/link.h"

namespace berth::daemon {

struct Program {
  adapters::Protocol protocol = adapters::Protocol::acp;
  keeper::Agent agent;
  std::string home;     // The account's, if it has one.
  std::string sign_in;  // The command that signs it in, if berth knows one.
};

// Those that berth knows and those in the config, each as agent/list describes it.
Result<Array> list_agents(const std::string& config_path, const std::string& cwd,
                          const io::Environment& inherited);

// `inherited` is the environment that the creating client passed. An error names what is missing.
Result<Program> find_agent(const std::string& config_path, const core::Settings& settings,
                           io::Environment inherited);

}  // namespace berth::daemon
