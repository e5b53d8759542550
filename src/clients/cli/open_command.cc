// open and shell.
#include "cli/open_command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/text.h"
#include "cli/app_server_command.h"
#include "cli/foreground.h"
#include "cli/kept_terminal.h"
#include "cli/place_commands.h"
#include "views/views.h"

namespace berth::cli {
namespace {

using api::TerminalKind;

constexpr Millis kMaxSeeingMillis = 2000;

// How a UI ended.
struct Parting {
  std::string text;
  Result<> outcome;
};

// Those that the session has gained since `before`, which is how session/get described it.
Result<int> count_past_turns(Context& context, View before) {
  int turns = 0;
  BERTH_TRY(context.read_events(
      before, before["seq"].integer().value_or(0), [&](const api::Event& event) {
        if (const auto started = event.as<api::events::TurnStarted>(); started && started->past)
          ++turns;
      }));
  return turns;
}

// It also starts the daemon again if that is killed, which no keeper does for a lent session.
std::jthread tell_what_is_seen(Context& context, View session, std::function<bool()> is_watched) {
  using namespace api::events;
  const std::string id = session["id"].string();
  const auto on_event = [id, client = context.client(),
                         is_watched = std::move(is_watched)](const api::Event&) {
    // At worst it stays unread.
    if (is_watched())
      std::ignore = client.request(id, api::See{}, client::Until{}.within(kMaxSeeingMillis));
  };
  return context.client()
      .follow(id, {.after = session["seq"].integer(), .types = types<UiWaiting, TurnEnded>()})
      .watch(on_event, nullptr);
}

Result<Parting> run_ui(Context& context, View before, std::function<bool()> is_watched) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const Object by_id{{"session", before["id"].text()}};
  const std::jthread seeing = tell_what_is_seen(context, before, std::move(is_watched));
  const auto is_bridged = open_through_bridge(context, before);
  BERTH_TRY(is_bridged);
  if (*is_bridged) {
    const auto after = context.call("session/get", by_id);
    BERTH_TRY(after);
    return Parting{fmt::format("Session {0} is {1}. To return: berth open {0}\n",
                               views::handle_of(*after), View(*after)["status"].text())};
  }
  Object lend = context.change_params(by_id);
  lend["pid"] = ::getpid();
  BERTH_TRY(context.change("session/lend", std::move(lend)));

  Result<> ran;
  {
    // What the UI started may go on using the terminal until the reclaim has ended it.
    Foreground foreground;
    ran = context.call("session/command", by_id).and_then([&](const Json& reply) {
      return foreground.run(View(reply)["command"]);
    });
    BERTH_TRY(context.change("session/reclaim", by_id));
  }
  const auto turns = count_past_turns(context, before);
  BERTH_TRY(turns);
  return Parting{fmt::format("Session {} is back in berth, with {} new turn{}.\n",
                             views::handle_of(before), *turns, *turns == 1 ? "" : "s"),
                 std::move(ran)};
}

Result<Exit> report_parting(Context& context, View session, const Parting& parting) {
  if (!parting.text.empty()) {
    const auto after = context.call("session/get", {{"session", session["id"].text()}});
    BERTH_TRY(after);
    context.report(*after, parting.text);
  }
  BERTH_TRY(parting.outcome);
  return Exit::done;
}

Result<KeptTerminal> terminal_for(Context& context, View session, TerminalKind kind) {
  const auto reply = context.change(
      "session/terminal",
      context.change_params({{"session", session["id"].text()}, {"kind", name_of(kind)}}));
  BERTH_TRY(reply);
  return KeptTerminal{decode_leniently<api::KeptTerminal>(*reply)};
}

bool is_closing(Context& context, const std::string& id) {
  const auto session = context.call("session/get", {{"session", id}});
  return !session || is_one_of(View(*session)["status"].text(), {"stopping", "closed"});
}

Result<Exit> show_kept(Context& context, View session, TerminalKind kind) {
  const bool is_ui = kind == TerminalKind::ui;
  const std::string id = session["id"].string();
  const auto terminal = terminal_for(context, session, kind);
  BERTH_TRY(terminal);
  if (is_ui) BERTH_TRY(context.client().request(id, api::See{}));
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const Result<> shown = terminal->show(session, kind);
  if (is_ui && shown) BERTH_TRY(context.client().request(id, api::See{}));
  const Json word = terminal->last_word();
  if (const View said = word; said && shown) {
    Parting parting{said["text"].string()};
    if (said["error"])
      parting.outcome = fail(enum_named<ErrorKind>(said["kind"].text()).value_or(ErrorKind::agent),
                             said["error"].string());
    return report_parting(context, session, parting);
  }
  const std::string handle = views::handle_of(session);
  const char* what = is_ui ? "UI" : "shell";
  if (!terminal->is_open()) {
    // tmux fails if a close ends the terminal just as it is being shown.
    if (!shown && !is_closing(context, id)) return fail(shown.error());
    return report_parting(context, session,
                          {fmt::format("The {} of session {} has ended.\n", what, handle)});
  }
  BERTH_TRY(shown);
  return report_parting(context, session,
                        {fmt::format("The {} goes on. To return: berth {} {}\n", what,
                                     is_ui ? "open" : "shell", handle)});
}

bool has_terminal() { return Console::is_interactive() && ::isatty(STDOUT_FILENO) == 1; }

Result<Exit> run_open(Context& context) {
  if (!has_terminal())
    return usage_error("open needs a terminal; without one, use `berth send` and `berth log`");
  const auto session = context.session();
  BERTH_TRY(session);
  const bool is_kept = View(*session)["terminals"].at(0).text() == "ui";
  if (is_kept || context.arguments().has("--keep"))
    return show_kept(context, *session, TerminalKind::ui);
  const auto parting = run_ui(context, *session, [] { return true; });
  BERTH_TRY(parting);
  return report_parting(context, *session, *parting);
}

Result<Exit> run_shell(Context& context) {
  if (!has_terminal()) return usage_error("shell needs a terminal; without one, use `berth exec`");
  const auto session = context.session();
  BERTH_TRY(session);
  return show_kept(context, *session, TerminalKind::shell);
}

// Returns only if it cannot.
Result<Parting> become_shell(Context& context) {
  BERTH_TRY(enter_session_folder(context));
  const char* shell = std::getenv("SHELL");
  return become({shell != nullptr ? shell : "sh"});
}

}  // namespace

Result<Exit> run_holder(Console& console, std::string_view kind_name, const std::string& id) {
  const TerminalKind kind = enum_named<TerminalKind>(kind_name).value_or(TerminalKind::shell);
  Context context({.values = {{"SESSION", {id}}}}, console);
  const auto session = context.session();
  BERTH_TRY(session);
  const auto terminal = terminal_for(context, *session, kind);
  BERTH_TRY(terminal);
  terminal->enter(context.paths()->state);
  // A close that came before the marker has missed this process.
  const auto ended = terminal_for(context, *session, kind).and_then([&](const KeptTerminal&) {
    if (kind == TerminalKind::shell) return become_shell(context);
    return run_ui(context, *session, [&] { return terminal->is_watched(); });
  });
  const Parting parting = ended ? *ended : Parting{"", fail(ended.error())};
  Object word{{"text", parting.text}};
  if (!parting.outcome) {
    const Error& error = parting.outcome.error();
    merge(word, {{"kind", name_of(error.kind)},
                 {"error", trim(error.message + "\n" + terminal->last_rows())}});
  }
  terminal->leave_word(Json(std::move(word)));
  return Exit::done;
}

Command open_command() {
  return {.name = "open",
          .summary = "Continue a session in the agent's own terminal UI",
          .details =
              "Codex's UI is a client of berth, so a turn goes on when it ends. Any other\n"
              "borrows an idle session, and messages wait. When that UI ends, berth takes\n"
              "the conversation back and adds what was said to the log.",
          .operands = {session_operand()},
          .options = Options{{"--keep", "", "Keep the UI running when this terminal closes"}} +
                     change_options(),
          .examples = {{"berth open api", "Quit the UI to give it back"},
                       {"berth open api --keep", "Ctrl-\\ detaches, and open returns to it"}},
          .run = run_open};
}

Command shell_command() {
  return {
      .name = "shell",
      .summary = "Open a kept shell in a session's folder",
      .details = "Ctrl-\\ detaches, and the same command returns to it. It ends with the session.",
      .operands = {session_operand()},
      .options = change_options(),
      .examples = {{"berth shell api", "For a dev server, or a quick look"}},
      .run = run_shell};
}

}  // namespace berth::cli
