#include "core/commands.h"

#include <fmt/format.h>

#include <ranges>

#include "base/text.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxCommands = 500;
constexpr std::size_t kMaxCommandNameBytes = 100;
constexpr std::size_t kMaxCommandHelpBytes = 300;

}  // namespace

void on(Machine& self, const CommandsListed& listed) {
  std::map<std::string, bool>& names = self.state.commands.emplace();
  CommandList& list = self.step.agent_commands.emplace();
  for (const AgentCommand& one : listed.commands) {
    const bool is_word = !one.name.empty() && one.name.size() <= kMaxCommandNameBytes &&
                         one.name.find_first_of(" \t\n") == std::string::npos;
    if (!is_word || names.size() == kMaxCommands || !names.emplace(one.name, one.bare).second)
      continue;
    if (one.name == kCompact) self.state.capabilities.compact = true;
    list.commands.push_back({one.name, headline(one.description, kMaxCommandHelpBytes),
                             headline(one.hint, kMaxCommandHelpBytes), one.bare});
  }
}

Result<> check_command(const State& state, const Content& content) {
  const std::string& agent = state.settings.agent;
  const std::string name = headline(content.command, kMaxCommandNameBytes);
  if (!state.commands) {
    return fail(ErrorKind::unsupported,
                fmt::format("{} has named no commands, so it cannot run {}; if it has some, `berth "
                            "relaunch {}` has it name them",
                            agent, name, state.number));
  }
  const std::map<std::string, bool>& known = *state.commands;
  const auto found = known.find(content.command);
  if (found == known.end() && name == kCompact) {
    return fail(ErrorKind::unsupported,
                fmt::format("{} cannot compact its conversation when asked; `berth relaunch {} "
                            "--from-log` begins a short one",
                            agent, state.number));
  }
  if (found == known.end() && is_one_of(name, {"model", "effort", "rename", "plan", "cwd"})) {
    return fail(ErrorKind::unsupported,
                fmt::format("berth keeps that setting of {}; change it with `berth set {}`", agent,
                            state.number));
  }
  if (found == known.end()) {
    const auto names = std::views::keys(known);
    return not_found(
        "command",
        fmt::format("{} has no command \"{}\"{}; `berth command {}` lists them", agent, name,
                    did_you_mean(name, {names.begin(), names.end()}), state.number));
  }
  if (found->second && !trim(content.text).empty())
    return fail(ErrorKind::unsupported,
                fmt::format("{} takes no text with {}; leave it out", agent, name));
  if (!content.attachments.empty())
    return fail(ErrorKind::invalid, "a command takes no attachment; name the file in its text");
  return {};
}

}  // namespace berth::core
