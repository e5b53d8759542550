// The account/ methods.
#include "calls/accounts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "agents/agents.h"
#include "calls/api.h"
#include "calls/params.h"
#include "io/file.h"

namespace berth::daemon {
namespace {

std::string limits_key(const std::string& agent, const std::string& account) {
  return "limits " + print_json(Array{agent, account});
}

std::string file_of(const io::Paths& paths, const Account& account) {
  return fmt::format("{}/{}/{}", paths.accounts(), account.agent, account.account);
}

const AccountEntry* entry_in(const Config& config, const Account& account) {
  const auto accounts = config.accounts.find(account.agent);
  if (accounts == config.accounts.end()) return nullptr;
  const auto entry = accounts->second.find(account.account);
  return entry != accounts->second.end() ? &entry->second : nullptr;
}

std::vector<std::int64_t> users_of(const Account& account, const std::vector<Hosted*>& sessions) {
  std::vector<std::int64_t> numbers;
  for (const Hosted* hosted : sessions) {
    const core::State& state = hosted->state();
    const bool uses = state.settings.account == account.account ||
                      (state.intent && state.intent->account == account.account);
    if (uses && state.settings.agent == account.agent) numbers.push_back(state.number);
  }
  return numbers;
}

Object describe(Context& context, const Account& account, bool is_added,
                const std::vector<Hosted*>& sessions) {
  const Json noted = context.journal.note(limits_key(account.agent, account.account))
                         .and_then(parse_json)
                         .value_or(Json());
  return {{"agent", account.agent},
          {"account", account.account},
          {"home", account.home.empty() ? Json() : encode(account.home)},
          {"source", is_added ? "added" : "config"},
          {"limits", View(noted)["limits"].json()},
          {"reported", View(noted)["time"].json()},
          {"sessions", encode(users_of(account, sessions))}};
}

}  // namespace

void note_limits(Context& context, const core::Settings& settings,
                 const std::vector<core::Limit>& limits) {
  context.journal.put_note(
      limits_key(settings.agent, settings.account),
      print_json(Object{{"limits", encode(limits)}, {"time", context.now.wall}}));
}

Result<std::string> Api::list_accounts(Client&, Object params) {
  const auto given = read_checked<Whereabouts>(std::move(params));
  BERTH_TRY(given);
  const auto config = read_config(context_.paths);
  BERTH_TRY(config);
  if (!given->agent.empty()) BERTH_TRY(check_agent(*config, given->agent));
  const auto open = sessions_.list(false);
  BERTH_TRY(open);
  Array accounts;
  for (const auto& [agent, entries] : config->accounts) {
    if (!given->agent.empty() && agent != given->agent) continue;
    for (const auto& [name, entry] : entries) {
      const std::string home = expand_home(entry.home, given->env).value_or(entry.home);
      accounts.push_back(describe(context_, {agent, name, home}, entry.is_added, *open));
    }
  }
  return print_json(Object{{"accounts", std::move(accounts)}});
}

Result<std::string> Api::login(Client&, Object params) {
  const auto given = read_checked<Whereabouts>(std::move(params));
  BERTH_TRY(given);
  auto program = find_agent(context_.paths, given->settings(), given->env);
  BERTH_TRY(program);
  if (program->home.empty()) {
    return fail(
        ErrorKind::invalid,
        "that account has no home of its own, so signing in would replace the agent's usual "
        "sign-in; give it a `home` in the config");
  }
  if (program->sign_in_argv.empty()) {
    return fail(ErrorKind::unsupported,
                fmt::format("berth does not know how {} signs in; do it by hand, with "
                            "BERTH_AGENT_HOME={}",
                            given->agent, program->home));
  }
  BERTH_TRY(io::make_folder(program->home));
  program->agent.argv = program->sign_in_argv;
  return print_json(Object{{"command", describe(program->agent)}});
}

Result<> Api::add_account(const std::string& op, Object params) {
  auto account = read_checked<Account>(std::move(params));
  BERTH_TRY(account);
  const auto config = read_config(context_.paths);
  BERTH_TRY(config);
  BERTH_TRY(check_agent(*config, account->agent));
  if (account->home.empty()) {
    account->home =
        fmt::format("{}/{}/{}", context_.paths.homes(), account->agent, account->account);
  }
  // The same again is no conflict, since the file is written before the call's receipt.
  const AccountEntry* entry = entry_in(*config, *account);
  if (entry != nullptr && (!entry->is_added || entry->home != account->home)) {
    return fail(ErrorKind::conflict,
                fmt::format("{} already has an account \"{}\"; use another name", account->agent,
                            account->account));
  }
  const auto open = sessions_.list(false);
  BERTH_TRY(open);
  BERTH_TRY(io::make_folder(account->home));
  BERTH_TRY(io::make_folder(context_.paths.accounts() + "/" + account->agent));
  BERTH_TRY(io::write_file(file_of(context_.paths, *account), account->home));
  receipts_.answer(op, describe(context_, *account, true, *open));
  return {};
}

Result<> Api::remove_account(const std::string& op, Object params) {
  const auto account = read_checked<Account>(std::move(params));
  BERTH_TRY(account);
  const auto config = read_config(context_.paths);
  BERTH_TRY(config);
  const AccountEntry* entry = entry_in(*config, *account);
  if (entry == nullptr) {
    return not_found("account",
                     fmt::format("{} has no account \"{}\"; `berth account ls` lists them",
                                 account->agent, account->account));
  }
  if (!entry->is_added) {
    return fail(ErrorKind::conflict,
                fmt::format("that account is [accounts.{}.{}] in {}; remove it there",
                            account->agent, account->account, config->path));
  }
  const auto open = sessions_.list(false);
  BERTH_TRY(open);
  if (const auto users = users_of(*account, *open); !users.empty()) {
    return fail(ErrorKind::busy,
                fmt::format("that account is used by session {}; switch or close that first",
                            fmt::join(users, ", ")));
  }
  io::remove_file(file_of(context_.paths, *account));
  context_.journal.put_note(limits_key(account->agent, account->account), "");
  receipts_.answer(
      op, Object{{"agent", account->agent}, {"account", account->account}, {"home", entry->home}});
  return {};
}

}  // namespace berth::daemon
