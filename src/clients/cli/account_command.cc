// account.
#include <fmt/format.h>

#include "cli/foreground.h"
#include "cli/session_commands.h"
#include "io/system.h"
#include "views/table.h"
#include "views/views.h"

namespace berth::cli {
namespace {

Object account_params(const Context& context) {
  return context.change_params({{"agent", context.arguments().text("AGENT")},
                                {"account", context.arguments().text("NAME")}});
}

std::string label_of(const Context& context) {
  return one_line(context.arguments().text("AGENT") + " " + context.arguments().text("NAME"));
}

views::Cell quota_cell(View account, Millis now) {
  std::vector<std::string> limits;
  for (const View limit : account["limits"].items()) limits.push_back(views::describe_limit(limit));
  if (limits.empty()) return {"unknown", Ink::dim};
  std::string text = fmt::to_string(fmt::join(limits, "; "));
  if (const auto reported = account["reported"].integer()) {
    text += fmt::format(" ({} ago)", views::span_of(now - *reported));
  }
  return {text};
}

Result<Exit> list_accounts(Context& context) {
  Object params = whereabouts(context.arguments());
  params.erase("cwd");
  const auto listing = context.call("account/list", params);
  BERTH_TRY(listing);
  const View accounts = View(*listing)["accounts"];
  if (accounts.items().empty()) {
    context.report(accounts, "No accounts.\n");
    context.hint("Add one: berth account add codex work");
    return Exit::done;
  }
  std::vector<views::Row> rows;
  for (const View account : accounts.items()) {
    std::vector<std::int64_t> numbers;
    for (const View number : account["sessions"].items())
      numbers.push_back(number.integer().value_or(0));
    rows.push_back({{account["agent"].string()},
                    {account["account"].string(), Ink::bold},
                    {fmt::to_string(fmt::join(numbers, ","))},
                    quota_cell(account, io::now().wall),
                    {account["home"].string(), Ink::dim}});
  }
  return context.report(
      accounts,
      views::render_table(context.style(), {"AGENT", "ACCOUNT", "SESSIONS", "QUOTA", "HOME"},
                          std::move(rows)));
}

Result<Exit> add_account(Context& context) {
  Object params = account_params(context);
  if (context.arguments().has("--home")) {
    BERTH_TRY(io::check_reachable(context.arguments().text("--home")));
    params["home"] = folder_for(context.arguments().text("--home"));
  }
  const auto account = context.change("account/add", std::move(params));
  BERTH_TRY(account);
  context.report(*account, fmt::format("Added account {}, with the home {}.\n", label_of(context),
                                       one_line(View(*account)["home"].text())));
  context.hint("Sign in: berth account login " + label_of(context));
  return Exit::done;
}

Result<Exit> sign_in(Context& context) {
  Object params = whereabouts(context.arguments());
  params["account"] = context.arguments().text("NAME");
  const auto reply = context.call("account/login", params);
  BERTH_TRY(reply);
  if (auto ran = Foreground().run(View(*reply)["command"]); !ran) {
    ran.error().message += "; to try again: berth account login " + label_of(context);
    return fail(ran.error());
  }
  // Not the reply, whose environment may hold secrets.
  const Json account = Object{{"agent", params["agent"]}, {"account", params["account"]}};
  return context.report(account,
                        fmt::format("The sign-in of {} has finished.\n", label_of(context)));
}

Result<Exit> remove_account(Context& context) {
  const auto reply = context.change("account/remove", account_params(context));
  BERTH_TRY(reply);
  return context.report(
      *reply, fmt::format("Removed account {}. Its sign-in and conversations stay in {}.\n",
                          label_of(context), one_line(View(*reply)["home"].text())));
}

Result<Exit> run_account(Context& context) {
  const Arguments& arguments = context.arguments();
  const std::string action = arguments.text("ACTION");
  if (arguments.has("NAME") == (action == "ls")) {
    return usage_error(action == "ls" ? "ls takes at most an agent"
                                      : fmt::format("give `{} AGENT NAME`", action));
  }
  if (arguments.has("--home") && action != "add") return usage_error("only add takes --home");
  if (action == "ls") return list_accounts(context);
  if (action == "add") return add_account(context);
  return action == "login" ? sign_in(context) : remove_account(context);
}

}  // namespace

Command account_command() {
  Operand agent = agent_operand();
  agent.arity = Arity::optional;
  return {.name = "account",
          .summary = "Add, list, sign in to or remove an agent's accounts",
          .details =
              "An account is an agent home with its own sign-in. berth never reads or copies\n"
              "credentials, and never switches accounts by itself.",
          .operands = {{"ACTION", "What to do", Arity::one, {"add", "ls", "login", "rm"}},
                       agent,
                       {"NAME", "The account's name; not for ls", Arity::optional}},
          .options = {{"--home", "FOLDER", "For add: its home (default: a new folder)"},
                      {"--id", "KEY", "For add and rm: make a repeat with the same key harmless"}},
          .examples = {{"berth account add codex work", "With a new, empty home"},
                       {"berth account login codex work", "Codex's own sign-in, there"},
                       {"berth account ls", "With the quota last reported"},
                       {"berth account rm codex work", "Its home stays on disk"}},
          .run = run_account};
}

}  // namespace berth::cli
