// relaunch, fork, import and open.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "base/text.h"
#include "cli/app_server_command.h"
#include "cli/foreground.h"
#include "cli/session_commands.h"
#include "io/system.h"
#include "rpc/message.h"
#include "views/table.h"
#include "views/views.h"

namespace berth::cli {
namespace {

// Each has a connection of its own. Further sessions wait for one of them to finish.
constexpr std::size_t kMaxRelaunchesAtOnce = 16;

std::string relaunched(View session) {
  return fmt::format("Relaunched session {}; it is at generation {}.\n", views::handle_of(session),
                     session["generation"].integer().value_or(0));
}

Object relaunch_params(const Arguments& arguments, Object params, View session) {
  merge(params, {{"session", session["id"].text()}, {"whenIdle", true}});
  if (arguments.has("--id")) {
    // A repeat must have the same parameters, and by then the generation has moved on.
    params["opId"] = fmt::format("{}:{}", arguments.text("--id"), session["id"].text());
  } else {
    params["ifGeneration"] = session["generation"].json();
  }
  return params;
}

// Tells a person how one relaunch of several ended, and gives its entry for --json.
Json note_relaunch(Context& context, View session, const Result<Json>& reply) {
  Console& console = context.console();
  if (reply) {
    if (!context.json()) console.print(relaunched(*reply));
    // The command's last flush reports a failure.
    std::ignore = console.flush();
    return *reply;
  }
  if (!context.json()) {
    console.tell(fmt::format("Session {} was not relaunched:\n{}", views::handle_of(session),
                             console.err_style().quote(reply.error().message, Ink::red)));
  }
  Object entry = session.object();
  entry["error"] = rpc::error_response(nullptr, reply.error()).at("error");
  return entry;
}

Result<Exit> relaunch_all(Context& context, const Object& renewal) {
  const auto listing = context.call("session/list");
  BERTH_TRY(listing);
  std::vector<View> sessions;
  for (const View session : View(*listing)["sessions"].items()) {
    // A parked one would wake with its old environment.
    const std::string_view status = session["status"].text();
    if (status != "external" && (status != "parked" || renewal.contains("env")))
      sessions.push_back(session);
  }
  if (sessions.empty()) return context.report(Json(Array{}), "No session has a process.\n");
  // So that no idle one waits for a long turn of another's.
  const auto busy = std::ranges::partition(sessions, [](View s) { return !s["turn"]; });
  for (const View session : busy) {
    context.hint(
        fmt::format("Session {} follows when its turn has ended.", views::handle_of(session)));
  }

  Array entries(sessions.size());
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto work = [&] {
    client::Client client(*context.paths());
    for (std::size_t i = next++; i < sessions.size(); i = next++) {
      const auto reply = client.change("session/relaunch",
                                       relaunch_params(context.arguments(), renewal, sessions[i]));
      const std::scoped_lock lock(reporting);
      entries[i] = note_relaunch(context, sessions[i], reply);
    }
  };
  std::vector<std::future<void>> workers(std::min(sessions.size(), kMaxRelaunchesAtOnce));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, work);
  for (std::future<void>& worker : workers) worker.get();
  context.report(Json(entries), "");
  return std::ranges::any_of(entries, [](View entry) { return entry.has("error"); }) ? Exit::failed
                                                                                     : Exit::done;
}

Result<Exit> run_relaunch(Context& context) {
  const Arguments& arguments = context.arguments();
  if (arguments.has("--all") == arguments.has("SESSION"))
    return usage_error("give either a session or --all");
  const auto renewal = renewal_params(context);
  BERTH_TRY(renewal);
  if (arguments.has("--all")) {
    for (const char* option : {"--if-generation", "--from-log"}) {
      if (arguments.has(option)) return usage_error(fmt::format("{} needs one session", option));
    }
    return relaunch_all(context, *renewal);
  }
  Object params = context.change_params(*renewal);
  if (arguments.has("--when-idle")) params["whenIdle"] = true;
  const auto session = context.change("session/relaunch", std::move(params));
  BERTH_TRY(session);
  return context.report(*session, relaunched(*session));
}

Result<Exit> run_fork(Context& context) {
  auto params = renewal_params(context);
  BERTH_TRY(params);
  merge(*params,
        given_options(context.arguments(), {"name", "title", "at", "agent", "model", "account"}));
  const auto session = context.change("session/fork", context.change_params(std::move(*params)));
  BERTH_TRY(session);
  report_session(context, *session);
  context.hint(fmt::format("Next: berth send {} 'TEXT' --wait", views::handle_of(*session)));
  return Exit::done;
}

Result<Exit> run_import(Context& context) {
  const Arguments& arguments = context.arguments();
  const auto listing = context.call("conversation/list", whereabouts(arguments));
  BERTH_TRY(listing);
  const View conversations = View(*listing)["conversations"];
  if (conversations.items().empty())
    return context.report(conversations, "No conversations to adopt.\n");
  std::vector<views::Row> rows;
  for (const View conversation : conversations.items()) {
    const auto changed = conversation["changed"].integer();
    rows.push_back({{conversation["conversation"].string(), Ink::bold},
                    {changed ? views::span_of(io::now().wall - *changed) : ""},
                    {conversation["cwd"].string(), Ink::dim},
                    {conversation["title"].string()}});
  }
  std::string command = "berth new " + arguments.text("AGENT");
  if (arguments.has("--account")) command += " --account " + arguments.text("--account");
  command += " --resume " + conversations.at(0)["conversation"].string();
  return context.report(
      conversations,
      views::render_table(context.style(), {"CONVERSATION", "AGE", "FOLDER", "TITLE"},
                          std::move(rows)) +
          fmt::format("\nTo adopt the newest: {}\n", one_line(command)));
}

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

Result<Exit> run_open(Context& context) {
  if (!Console::is_interactive() || ::isatty(STDOUT_FILENO) == 0) {
    return usage_error("open needs a terminal; without one, use `berth send` and `berth log`");
  }
  const auto before = context.session();
  BERTH_TRY(before);
  const Object by_id{{"session", View(*before)["id"].text()}};
  const auto is_bridged = open_through_bridge(context, *before);
  BERTH_TRY(is_bridged);
  if (*is_bridged) {
    const auto after = context.call("session/get", by_id);
    BERTH_TRY(after);
    return context.report(*after,
                          fmt::format("Session {0} is {1}. To return: berth open {0}\n",
                                      views::handle_of(*after), View(*after)["status"].text()));
  }
  Object lend = context.change_params(by_id);
  lend["pid"] = ::getpid();
  BERTH_TRY(context.change("session/lend", std::move(lend)));

  Result<> ran;
  Result<Json> session;
  {
    // What the UI started may go on using the terminal until the reclaim has ended it.
    Foreground foreground;
    ran = context.call("session/command", by_id).and_then([&](const Json& reply) {
      return foreground.run(View(reply)["command"]);
    });
    session = context.change("session/reclaim", by_id);
  }
  BERTH_TRY(session);
  const auto turns = count_past_turns(context, *before);
  BERTH_TRY(turns);
  context.report(*session, fmt::format("Session {} is back in berth, with {} new turn{}.\n",
                                       views::handle_of(*session), *turns, *turns == 1 ? "" : "s"));
  BERTH_TRY(ran);
  return Exit::done;
}

Command relaunch_command() {
  return {
      .name = "relaunch",
      .summary = "Give a session a new agent process, with the same conversation",
      .details = "It returns once the new process is ready. Messages sent meanwhile wait.",
      .operands = {session_operand(Arity::optional)},
      .options = Options{when_idle_option(),
                         fresh_env_option(),
                         from_log_option(),
                         {"--all", "", "Every session that has a process, each when it is idle"}} +
                 change_options(),
      .examples = {{"berth relaunch api --when-idle", "After its running turn"},
                   {"berth relaunch api --fresh-env", "With a new key or PATH"},
                   {"berth relaunch --all", "After updating an agent"}},
      .run = run_relaunch};
}

}  // namespace

Group conversation_commands() {
  return {
      "Conversations",
      {relaunch_command(),
       {.name = "fork",
        .summary = "Start a new session from a copy of a session's conversation",
        .details = "The fork has its parent's settings and folder. That of a worktree session gets "
                   "a\nworktree of its own, with a copy of the parent's uncommitted work.",
        .operands = {session_operand()},
        .options =
            Options{{"--name", "NAME", "A unique name for the fork"},
                    {"--title", "TITLE", "What listings show for it"},
                    {"--at", "TURN", "The last turn to keep (default: the last that ended)"},
                    {"--agent", "AGENT",
                     "Another agent, which is told the transcript and gets this environment"},
                    {"--model", "MODEL", "That agent's model"},
                    {"--account", "ACCOUNT", "That agent's account"},
                    fresh_env_option()} +
            change_options(),
        .examples = {{"berth fork api --name api-2", "Try another way"},
                     {"berth fork api --at t3", "Without what came after t3"},
                     {"berth fork api --agent claude", "Have another agent carry on"}},
        .run = run_fork},
       {.name = "import",
        .summary = "List an agent's conversations that a session could adopt",
        .details = "They are those that no session holds, newest first. It changes nothing.",
        .operands = {agent_operand()},
        .options = {{"--account", "ACCOUNT", "Look in this account's home"}},
        .examples = {{"berth import claude", "Then: berth new claude --resume CONVERSATION"}},
        .run = run_import},
       {.name = "open",
        .summary = "Continue a session in the agent's own terminal UI",
        .details = "Codex's UI is a client of berth, so a turn goes on when it ends. Any other\n"
                   "borrows an idle session, and messages wait. When that UI ends, berth takes\n"
                   "the conversation back and adds what was said to the log.",
        .operands = {session_operand()},
        .options = change_options(),
        .examples = {{"berth open api", "Quit the UI to give it back"}},
        .run = run_open}}};
}

}  // namespace berth::cli
