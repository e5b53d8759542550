#include "agents/agents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "homes/homes.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon {
namespace {

using adapters::Protocol;

struct KnownAgent {
  Protocol protocol;
  std::vector<std::string> command;
  std::string package;  // On npm.
  std::string sign_in;
  std::string home_variable;  // Where it is not the protocol's.
};

const std::map<std::string, KnownAgent>& known_agents() {
  static const std::map<std::string, KnownAgent> kAgents{
      {"builtin", {Protocol::acp, {io::sibling_program("berth-agent")}}},
      {"claude", {Protocol::claude, {"claude"}, "@anthropic-ai/claude-code", "claude auth login"}},
      {"codex", {Protocol::codex, {"codex"}, "@openai/codex", "codex login"}},
      {"copilot", {Protocol::copilot, {"copilot"}, "@github/copilot", "copilot login"}},
      {"gemini",
       {Protocol::acp, {"gemini", "--acp"}, "@google/gemini-cli", "gemini", "GEMINI_CLI_HOME"}},
      {"opencode",
       {Protocol::acp, {"opencode", "acp"}, "opencode-ai", "opencode auth login", "XDG_DATA_HOME"}},
  };
  return kAgents;
}

// An agent of another name is still the known one if it speaks that one's own protocol.
const KnownAgent* known_as(const std::string& name, Protocol protocol) {
  const auto known =
      known_agents().find(protocol == Protocol::acp ? name : std::string(name_of(protocol)));
  return known != known_agents().end() && known->second.protocol == protocol ? &known->second
                                                                             : nullptr;
}

std::string known_name(const std::string& name, const Program& program) {
  if (program.protocol != Protocol::acp) return std::string(name_of(program.protocol));
  if (known_as(name, program.protocol) != nullptr) return name;
  const std::string& path = program.agent.argv[0];
  const std::string command = path.substr(path.rfind('/') + 1);
  return known_as(command, program.protocol) != nullptr ? command : "";
}

const char* home_variable(Protocol protocol) {
  switch (protocol) {
    case Protocol::codex: return "CODEX_HOME";
    case Protocol::claude: return "CLAUDE_CONFIG_DIR";
    case Protocol::copilot: return "COPILOT_HOME";
    case Protocol::acp: break;
  }
  return "BERTH_AGENT_HOME";
}

// What would sign the agent in as somebody other than the account.
std::vector<const char*> credential_variables(Protocol protocol) {
  switch (protocol) {
    case Protocol::codex: return {"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"};
    case Protocol::claude:
      return {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"};
    case Protocol::copilot:
      return {"COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY",
              "COPILOT_PROVIDER_BEARER_TOKEN"};
    case Protocol::acp: break;
  }
  return {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
          "GEMINI_API_KEY", "GOOGLE_API_KEY",    "GOOGLE_APPLICATION_CREDENTIALS"};
}

std::set<std::string> agent_names(const Config& config) {
  std::set<std::string> names;
  for (const auto& agent : known_agents()) names.insert(agent.first);
  for (const auto& agent : config.agents) names.insert(agent.first);
  return names;
}

void overlay(io::Environment& environment, const io::Environment& layer) {
  for (const auto& [name, value] : layer) environment[name] = value;
}

// The config's entry, completed from what berth knows.
Result<AgentEntry> entry_for(const std::string& name, const Config& config) {
  const auto configured = config.agents.find(name);
  const auto known = known_agents().find(name);
  if (configured == config.agents.end() && known == known_agents().end()) {
    return not_found("agent", fmt::format("there is no agent \"{0}\"; use one of {1}, or add "
                                          "[agents.{0}] to {2}",
                                          name, fmt::join(agent_names(config), ", "), config.path));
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
                fmt::format("[agents.{}] in {} needs {}", name, config.path,
                            entry.protocol ? R"(a command, such as command = ["node", "agent.js"])"
                                           : R"(a protocol, such as protocol = "acp")"));
  }
  return entry;
}

Result<AccountEntry> account_for(const core::Settings& settings, const Config& config) {
  if (settings.account.empty()) return AccountEntry{};
  const auto accounts = config.accounts.find(settings.agent);
  if (accounts != config.accounts.end() && accounts->second.contains(settings.account)) {
    return accounts->second.at(settings.account);
  }
  return not_found(
      "account", fmt::format("{0} has no account \"{1}\"; run `berth account add {0} {1}`, or add "
                             "[accounts.{0}.{1}] to {2}",
                             settings.agent, settings.account, config.path));
}

// The agent's command, with the words that sign in where those that start a server were.
std::vector<std::string> sign_in_argv(std::vector<std::string> argv, const KnownAgent& known) {
  if (known.command.size() > 1) {
    argv.erase(std::find(argv.begin() + 1, argv.end(), known.command[1]), argv.end());
  }
  for (std::size_t space = 0; (space = known.sign_in.find(' ', space)) != std::string::npos;) {
    ++space;
    argv.push_back(known.sign_in.substr(space, known.sign_in.find(' ', space) - space));
  }
  return argv;
}

Result<> locate(Program& program, const std::string& name, const Config& config) {
  keeper::Agent& agent = program.agent;
  if (!io::is_folder(agent.cwd)) {
    return not_found("folder", fmt::format("the folder {} does not exist; create it, or choose "
                                           "another",
                                           agent.cwd));
  }
  const auto word = expand_home(agent.argv[0], agent.environment);
  BERTH_TRY(word);
  const KnownAgent* known = known_as(name, program.protocol);
  const bool is_usual = known != nullptr && !known->package.empty() && known->command[0] == *word;
  auto path = io::find_program(*word, agent.environment, agent.cwd);
  if (!path && *word == "copilot") {
    path = io::find_program("copilot-runtime", agent.environment, agent.cwd);
  }
  if (path) {
    agent.argv[0] = std::move(*path);
    return {};
  }
  return not_found(
      "program",
      fmt::format("cannot find an executable {}{}; {}, or set `command` under [agents.{}] in {}",
                  *word, word->find('/') == std::string::npos ? " on the session's PATH" : "",
                  is_usual ? fmt::format("run `npm install -g {}`", known->package) : "install it",
                  name, config.path));
}

}  // namespace

Result<std::string> expand_home(const std::string& path, const io::Environment& environment) {
  if (!path.starts_with("~/")) return path;
  const auto home = environment.find("HOME");
  if (home != environment.end() && !home->second.empty()) return home->second + path.substr(1);
  return fail(ErrorKind::invalid,
              fmt::format("cannot expand {}: the session's environment has no HOME", path));
}

Result<api::AgentList> list_agents(const io::Paths& paths, const std::string& cwd,
                                   const io::Environment& inherited) {
  const auto config = read_config(paths);
  BERTH_TRY(config);
  api::AgentList list;
  for (const std::string& name : agent_names(*config)) {
    const auto entry = entry_for(name, *config);
    const auto program = find_agent(paths, {.agent = name, .cwd = cwd}, inherited);
    list.agents.push_back({name, entry ? entry->protocol : std::nullopt, program.has_value(),
                           program ? program->agent.argv[0] : "",
                           program ? "" : program.error().message});
  }
  return list;
}

Result<Program> find_agent(const io::Paths& paths, const core::Settings& settings,
                           io::Environment inherited) {
  const auto config = read_config(paths);
  BERTH_TRY(config);
  const auto entry = entry_for(settings.agent, *config);
  BERTH_TRY(entry);
  const auto account = account_for(settings, *config);
  BERTH_TRY(account);

  Program program{entry->protocol.value_or(Protocol::acp),
                  {entry->command, std::move(inherited), settings.cwd}};
  io::Environment& environment = program.agent.environment;
  if (!settings.account.empty()) {
    for (const char* name : credential_variables(program.protocol)) environment.erase(name);
  }
  // The first would tell Claude Code that it runs inside itself. The second may point at berth.
  if (program.protocol == Protocol::claude) environment.erase("CLAUDECODE");
  if (program.protocol == Protocol::copilot) environment.erase("COPILOT_CLI_PATH");
  // Some agents trust PWD over their working directory.
  if (environment.contains("PWD")) environment["PWD"] = settings.cwd;
  overlay(environment, entry->env);
  const KnownAgent* known = known_as(settings.agent, program.protocol);
  const bool signs_in = known != nullptr && !known->sign_in.empty();
  if (signs_in) program.sign_in = known->sign_in;
  if (!account->home.empty()) {
    const auto home = expand_home(account->home, environment);
    BERTH_TRY(home);
    const bool has_own = known != nullptr && !known->home_variable.empty();
    const std::string variable = has_own ? known->home_variable : home_variable(program.protocol);
    program.home = environment[variable] = environment[home_variable(program.protocol)] = *home;
    if (signs_in) {
      program.sign_in = fmt::format("berth account login {} {}", settings.agent, settings.account);
    }
  }
  overlay(environment, account->env);
  if (program.protocol == Protocol::copilot && environment.contains("COPILOT_PROVIDER_BASE_URL")) {
    program.sign_in.clear();  // Signing in to GitHub would not help with a provider's key.
  }
  BERTH_TRY(locate(program, settings.agent, *config));
  if (signs_in) program.sign_in_argv = sign_in_argv(program.agent.argv, *known);
  program.park_after = config->park_after;
  program.known_as = known_name(settings.agent, program);
  return program;
}

Result<Program> find_agent_to_probe(const io::Paths& paths, core::Settings settings,
                                    io::Environment inherited) {
  settings.cwd = paths.probes();
  BERTH_TRY(io::make_folder(settings.cwd));
  return find_agent(paths, settings, std::move(inherited));
}

Result<> check_agent(const Config& config, const std::string& name) {
  return entry_for(name, config).map([](const AgentEntry&) {});
}

Result<std::string> home_of(const Program& program) {
  return homes::home_of(program.protocol, program.agent.environment);
}

api::ToRun describe(const keeper::Agent& command) {
  return {{command.argv, command.environment, command.cwd}};
}

}  // namespace berth::daemon
