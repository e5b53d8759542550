// The account/ methods.
#include "calls/accounts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "agents/agents.h"
#include "calls/handlers.h"
#include "calls/params.h"
#include "io/file.h"

namespace berth::daemon {
namespace {

std::string limits_key(const std::string& agent, const std::string& account) {
  return "limits " + print_json(Array{agent, account});
}

std::string file_of(const io::Paths& paths, const api::AccountName& account) {
  return fmt::format("{}/{}/{}", paths.accounts(), account.agent, account.account);
}

const AccountEntry* entry_in(const Config& config, const api::AccountName& account) {
  const auto accounts = config.accounts.find(account.agent);
  if (accounts == config.accounts.end()) return nullptr;
  const auto entry = accounts->second.find(account.account);
  return entry != accounts->second.end() ? &entry->second : nullptr;
}

std::vector<std::int64_t> users_of(const api::AccountName& account,
                                   const std::vector<Hosted*>& sessions) {
  std::vector<std::int64_t> numbers;
  for (const Hosted* hosted : sessions) {
    const core::State& state = hosted->state();
    const bool uses = state.settings.account == account.account ||
                      (state.intent && state.intent->account == account.account);
    if (uses && state.settings.agent == account.agent) numbers.push_back(state.number);
  }
  return numbers;
}

struct Noted {
  std::optional<std::vector<api::Limit>> limits;
  std::optional<Millis> time;
};
BOOST_DESCRIBE_STRUCT(Noted, (), (limits, time))

api::AccountInfo describe(Context& context, const api::AddAccount& account, bool is_added,
                          const std::vector<Hosted*>& sessions) {
  const Noted noted = context.journal.note(limits_key(account.agent, account.account))
                          .and_then(parse_as<Noted>)
                          .value_or(Noted{});
  return {{account.agent, account.account, api::or_null(account.home)},
          is_added ? api::AccountSource::added : api::AccountSource::config,
          noted.limits,
          noted.time,
          users_of(account, sessions)};
}

}  // namespace

void note_limits(Context& context, const core::Settings& settings,
                 const std::vector<core::Limit>& limits) {
  context.journal.put_note(limits_key(settings.agent, settings.account),
                           print_json(encode(Noted{limits, context.now.wall})));
}

Result<api::AccountList> handle(const Call& call, const api::ListAccounts& list) {
  const auto config = read_config(call.context.paths);
  BERTH_TRY(config);
  if (!list.agent.empty()) BERTH_TRY(check_agent(*config, list.agent));
  const auto open = call.sessions.list_open();
  std::vector<api::AccountInfo> accounts;
  for (const auto& [agent, entries] : config->accounts) {
    if (!list.agent.empty() && agent != list.agent) continue;
    for (const auto& [name, entry] : entries) {
      const std::string home = expand_home(entry.home, list.env).value_or(entry.home);
      accounts.push_back(describe(call.context, {{agent, name}, home}, entry.is_added, open));
    }
  }
  return api::AccountList{std::move(accounts)};
}

Result<api::ToRun> handle(const Call& call, const api::LogIn& whereabouts) {
  auto program = find_agent(call.context.paths, settings_of(whereabouts), whereabouts.env);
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
                            whereabouts.agent, program->home));
  }
  BERTH_TRY(io::make_folder(program->home));
  program->agent.argv = program->sign_in_argv;
  return describe(program->agent);
}

Result<> handle(const Call& call, api::AddAccount account) {
  const auto config = read_config(call.context.paths);
  BERTH_TRY(config);
  BERTH_TRY(check_agent(*config, account.agent));
  if (account.home.empty()) {
    account.home =
        fmt::format("{}/{}/{}", call.context.paths.homes(), account.agent, account.account);
  }
  // The same again is no conflict, since the file is written before the call's receipt.
  const AccountEntry* entry = entry_in(*config, account);
  if (entry != nullptr && (!entry->is_added || entry->home != account.home)) {
    return fail(ErrorKind::conflict,
                fmt::format("{} already has an account \"{}\"; use another name", account.agent,
                            account.account));
  }
  const auto open = call.sessions.list_open();
  BERTH_TRY(io::make_folder(account.home));
  BERTH_TRY(io::make_folder(call.context.paths.accounts() + "/" + account.agent));
  BERTH_TRY(io::write_file(file_of(call.context.paths, account), account.home));
  return call.reply(describe(call.context, account, true, open));
}

Result<> handle(const Call& call, const api::RemoveAccount& account) {
  const auto config = read_config(call.context.paths);
  BERTH_TRY(config);
  const AccountEntry* entry = entry_in(*config, account);
  if (entry == nullptr) {
    return not_found("account",
                     fmt::format("{} has no account \"{}\"; `berth account ls` lists them",
                                 account.agent, account.account));
  }
  if (!entry->is_added) {
    return fail(ErrorKind::conflict,
                fmt::format("that account is [accounts.{}.{}] in {}; remove it there",
                            account.agent, account.account, config->path));
  }
  const auto open = call.sessions.list_open();
  if (const auto users = users_of(account, open); !users.empty()) {
    return fail(ErrorKind::busy,
                fmt::format("that account is used by session {}; switch or close that first",
                            fmt::join(users, ", ")));
  }
  io::remove_file(file_of(call.context.paths, account));
  call.context.journal.put_note(limits_key(account.agent, account.account), "");
  return call.reply(api::AccountHome{account.agent, account.account, entry->home});
}

}  // namespace berth::daemon
