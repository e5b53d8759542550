#include "daemon/agents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "io/file.h"

namespace berth::daemon {
namespace {

using adapters::Protocol;

struct KnownAgent {
  Protocol protocol;
  std::vector<std::string> command;
  std::string package;        // On npm.
  std::string home_variable;  // Where it is not the protocol's.
};

const std::map<std::string, KnownAgent>& known_agents() {
  static const std::map<std::string, KnownAgent> kAgents{
      {"codex", {Protocol::codex, {"codex"}, "@openai/codex"}},
      {"gemini", {Protocol::acp, {"gemini", "--acp"}, "@google/gemini-cli", "GEMINI_CLI_HOME"}},
      {"opencode", {Protocol::acp, {"opencode", "acp"}, "opencode-ai", "XDG_DATA_HOME"}},
  };
  return kAgents;
}

const char* home_variable(Protocol protocol) {
  return protocol == Protocol::codex ? "CODEX_HOME" : "BERTH_AGENT_HOME";
}

// What would sign the agent in as somebody other than the account.
std::vector<const char*> credential_variables(Protocol protocol) {
  if (protocol == Protocol::codex) return {"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"};
  return {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
          "GEMINI_API_KEY", "GOOGLE_API_KEY",    "GOOGLE_APPLICATION_CREDENTIALS"};
}

void overlay(io::Environment& environment, const io::Environment& layer) {
  for (const auto& [name, value] : layer) environment[name] = value;
}

Result<std::string> expand_home(const std::string& path, const io::Environment& environment) {
  if (!path.starts_with("~/")) return path;
  const auto home = environment.find("HOME");
  if (home != environment.end() && !home->second.empty()) return home->second + path.substr(1);
  return fail(ErrorKind::invalid,
              fmt::format("cannot expand {}: the session's environment has no HOME", path));
}

// The config's entry, completed from what berth knows.
Result<AgentEntry> entry_for(const std::string& name, const Config& config,
                             const std::string& config_path) {
  const auto configured = config.agents.find(name);
  const auto known = known_agents().find(name);
  if (configured == config.agents.end() && known == known_agents().end()) {
    std::set<std::string> names;
    for (const auto& agent : known_agents()) names.insert(agent.first);
    for (const auto& agent : config.agents) names.insert(agent.first);
    return not_found("agent", fmt::format("there is no agent \"{0}\"; use one of {1}, or add "
                                          "[agents.{0}] to {2}",
                                          name, fmt::join(names, ", "), config_path));
  }
  AgentEntry entry = configured != config.agents.end() ? configured->second : AgentEntry{};
  if (known != known_agents().end()) {
    if (!entry.protocol) entry.protocol = known->second.protocol;
    if (entry.command.empty()) entry.command = known->second.command;
  }
  if (entry.command.empty() && entry.protocol && entry.protocol != Protocol::acp) {
    entry.command = {std::string(name_of(*entry.protocol))};
  }
  if (!entry.protocol || entry.command.empty()) {
    return fail(ErrorKind::invalid,
                fmt::format("[agents.{}] in {} needs {}", name, config_path,
                            entry.protocol ? R"(a command, such as command = ["node", "agent.js"])"
                                           : R"(a protocol, such as protocol = "acp")"));
  }
  return entry;
}

Result<AccountEntry> account_for(const core::Settings& settings, const Config& config,
                                 const std::string& config_path) {
  if (settings.account.empty()) return AccountEntry{};
  const auto accounts = config.accounts.find(settings.agent);
  if (accounts != config.accounts.end() && accounts->second.contains(settings.account)) {
    return accounts->second.at(settings.account);
  }
  return not_found("account",
                   fmt::format("{0} has no account \"{1}\"; add [accounts.{0}.{1}] to {2}",
                               settings.agent, settings.account, config_path));
}

Result<> locate(Program& program, const std::string& name, const std::string& config_path) {
  keeper::Agent& agent = program.agent;
  if (!io::is_folder(agent.cwd)) {
    return not_found("folder", fmt::format("the folder {} does not exist; create it, or choose "
                                           "another",
                                           agent.cwd));
  }
  const auto word = expand_home(agent.argv[0], agent.environment);
  BERTH_TRY(word);
  if (auto path = io::find_program(*word, agent.environment, agent.cwd)) {
    agent.argv[0] = std::move(*path);
    return {};
  }
  const auto known = known_agents().find(name);
  const bool is_usual = known != known_agents().end() && known->second.command[0] == *word;
  return not_found(
      "program",
      fmt::format(
          "cannot find an executable {}{}; {}, or set `command` under [agents.{}] in {}", *word,
          word->find('/') == std::string::npos ? " on the session's PATH" : "",
          is_usual ? fmt::format("run `npm install -g {}`", known->second.package) : "install it",
          name, config_path));
}

}  // namespace

Result<Program> find_agent(const std::string& config_path, const core::Settings& settings,
                           io::Environment inherited) {
  const auto config = read_config(config_path);
  BERTH_TRY(config);
  const auto entry = entry_for(settings.agent, *config, config_path);
  BERTH_TRY(entry);
  const auto account = account_for(settings, *config, config_path);
  BERTH_TRY(account);

  Program program{entry->protocol.value_or(Protocol::acp),
                  {entry->command, std::move(inherited), settings.cwd}};
  io::Environment& environment = program.agent.environment;
  if (!settings.account.empty()) {
    for (const char* name : credential_variables(program.protocol)) environment.erase(name);
  }
  // Some agents trust PWD over their working directory.
  if (environment.contains("PWD")) environment["PWD"] = settings.cwd;
  overlay(environment, entry->env);
  if (!account->home.empty()) {
    const auto home = expand_home(account->home, environment);
    BERTH_TRY(home);
    program.home = environment[home_variable(program.protocol)] = *home;
    const auto known = known_agents().find(settings.agent);
    if (known != known_agents().end() && !known->second.home_variable.empty()) {
      environment[known->second.home_variable] = *home;
    }
  }
  overlay(environment, account->env);
  BERTH_TRY(locate(program, settings.agent, config_path));
  return program;
}

}  // namespace berth::daemon
