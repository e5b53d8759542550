#include "cli/shell_support.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "config/config.h"
#include "connection/dialer.h"
#include "views/views.h"

namespace berth::cli {
namespace {

using Candidates = std::vector<std::string>;

constexpr Millis kCompletionMillis = 1000;

Candidates sessions_for(const io::Paths& paths, std::string_view command) {
  const client::Until until = client::Until{}.within(kCompletionMillis);
  auto looked = client::find_daemon(paths, until);
  if (!looked) return {};
  std::optional<client::Daemon>& found = *looked;
  if (!found) return {};
  const bool with_closed =
      !is_one_of(command, {"send", "stop", "attach", "close", "approve", "deny", "answer", "wait"});
  const Json listed =
      found->connection.call("session/list", {{"all", with_closed}}, until).value_or(Json());
  Candidates handles;
  for (const View session : View(listed)["sessions"].items()) {
    if (command != "restore" || session["status"].text() == "closed")
      handles.push_back(views::handle_of(session));
  }
  return handles;
}

// `kind` is what help calls the value.
Candidates values_of(std::string_view kind, const std::vector<std::string_view>& choices,
                     std::string_view command) {
  Candidates values(choices.begin(), choices.end());
  const auto paths = io::Paths::from_environment();
  if (!paths || !values.empty()) return values;
  if (kind == "SESSION") return sessions_for(*paths, command);
  const Config config = read_config(*paths).value_or(Config{});
  if (kind == "AGENT") {
    values = {"builtin", "claude", "codex", "copilot", "gemini", "opencode"};
    for (const auto& agent : config.agents) values.push_back(agent.first);
  }
  for (const auto& host : config.hosts) {
    if (kind == "HOST") values.push_back(host.first);
  }
  for (const auto& agent : config.accounts) {
    for (const auto& account : agent.second) {
      if (kind == "ACCOUNT") values.push_back(account.first);
    }
  }
  return values;
}

Candidates candidates_for(const Candidates& before, std::string_view typed) {
  const Command* command = nullptr;
  Options options = common_options();
  const Option* awaited = nullptr;
  std::size_t operands = 0;
  for (const std::string& word : before) {
    if (std::exchange(awaited, nullptr) != nullptr) continue;
    if (word.starts_with('-')) {
      const auto option = std::ranges::find(options, word, &Option::name);
      if (option != options.end() && !option->value.empty()) awaited = &*option;
    } else if (command != nullptr) {
      ++operands;
    } else if ((command = find_command(word)) != nullptr) {
      options = command->options + options;
    }
  }
  const std::string_view name = command != nullptr ? command->name : "";
  if (awaited != nullptr) return values_of(awaited->value, awaited->choices, name);
  Candidates all;
  if (typed.starts_with('-')) {
    for (const Option& option : options) all.emplace_back(option.name);
  } else if (command == nullptr) {
    for (const Group& group : command_table()) {
      for (const Command& one : group.commands) all.emplace_back(one.name);
    }
  } else if (operands < command->operands.size()) {
    all = values_of(command->operands[operands].name, command->operands[operands].choices, name);
  }
  return all;
}

// As it stands, in roff.
std::string verbatim(std::string_view text) {
  std::string roff = ".nf\n";
  for (const std::string_view line : split_lines(text)) {
    roff += "\\&";
    for (const char c : line)
      roff += c == '\\'   ? "\\e"
              : c == '-'  ? "\\-"
              : c == '\'' ? "\\(aq"
              : c == '`'  ? "\\(ga"
                          : std::string(1, c);
  }
  return roff + ".fi\n";
}

}  // namespace

std::string complete(std::vector<std::string> words) {
  const std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  std::string lines;
  for (const std::string& candidate : candidates_for(words, typed)) {
    // A shell would run what it is given with some characters.
    const bool is_plain = to_lower(candidate).find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
    if (is_plain && candidate.starts_with(typed)) lines += candidate + "\n";
  }
  return lines;
}

std::string render_manual() {
  std::string page = ".TH BERTH 1 \"\" \"berth " BERTH_VERSION
                     "\"\n.SH NAME\nberth \\- host coding\\-agent sessions\n.SH DESCRIPTION\n" +
                     verbatim(render_overview({})) + ".SH COMMANDS\n";
  for (const Group& group : command_table()) {
    for (const Command& command : group.commands)
      page += fmt::format(".SS {}\n{}", command.name, verbatim(render_help({}, command)));
  }
  return page + ".SH FILES\n" +
         verbatim(
             "~/.config/berth/config.toml   agents, accounts, hosts and notifications\n"
             "~/.local/state/berth          the journal, the log and the worktrees\n\n"
             "Both follow the XDG variables. BERTH_HOME puts them under one folder.\n"
             "The full manual is in share/doc/berth, beside this page's share/man.\n");
}

}  // namespace berth::cli
