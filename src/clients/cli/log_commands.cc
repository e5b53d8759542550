// log and wait.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/context.h"
#include "cli/printer.h"
#include "cli/screen_commands.h"
#include "io/system.h"
#include "views/views.h"

namespace berth::cli {
namespace {

// Even --timeout 0 gets this long to learn the session's status.
constexpr Millis kMinLookMillis = 5000;

Result<> print_log(Context& context, View session, const client::OnEvent& print) {
  const auto after = context.read_events(session, context.arguments().count("--after"), print);
  BERTH_TRY(after);
  if (!context.arguments().has("--follow")) return {};
  for (client::Follower follower = context.follow(session, *after);;) {
    const auto event = follower.next();
    BERTH_TRY(event);
    print(*event);
    BERTH_TRY(context.console().flush());
    if (event->is<api::events::SessionDeleted>()) return {};
  }
}

Result<Exit> run_log(Context& context) {
  const auto session = context.session();
  BERTH_TRY(session);
  Console& console = context.console();
  Printer printer({.style = context.style(),
                   .shows_messages = true,
                   .shares_a_screen = true,
                   .session = *session},
                  [&](Printer::Stream, std::string_view text) { console.print(text); });
  const auto printed = print_log(context, *session, [&](const api::Event& event) {
    context.json() ? console.print_line_of(encode(event)) : printer.render(event);
  });
  printer.finish();
  BERTH_TRY(printed);
  if (View(*session)["status"].text() == "asking") {
    context.hint(fmt::format("It waits for an answer: berth asks {}", views::handle_of(*session)));
  }
  return Exit::done;
}

bool is_at_rest(View session) {
  const std::string_view status = session["status"].text();
  if (status == "asking" || status == "closed") return true;
  const bool is_busy = status == "starting" || status == "working" || status == "stopping" ||
                       status == "relaunching";
  return !is_busy && session["queued"].integer().value_or(0) == 0;
}

// The session, once it is at rest.
Result<Json> await_rest(Context& context, const client::Until& until) {
  const auto for_a_look = [&] {
    client::Until longer = until;
    if (until.deadline)
      longer.deadline = std::max(*until.deadline, io::now().steady + kMinLookMillis);
    return longer;
  };
  auto session = context.session(for_a_look());
  if (!session || is_at_rest(*session)) return session;
  const Object by_id{{"session", View(*session)["id"].text()}};
  client::Follower follower = context.follow(*session, View(*session)["seq"].integer().value_or(0));
  while (session && !is_at_rest(*session)) {
    const auto event = follower.next(until);
    BERTH_TRY(event);
    if (event->is_of_an_item()) continue;
    session = context.call("session/get", by_id, for_a_look());
  }
  return session;
}

Result<Exit> run_wait(Context& context) {
  const Arguments& arguments = context.arguments();
  client::Until until;
  if (arguments.has("--timeout"))
    until = until.within(std::llround(arguments.seconds("--timeout") * 1000));
  const auto rested = await_rest(context, until);
  if (!rested && client::is_cut_short(rested.error())) {
    return timeout_error(fmt::format("session {} is not done after {} s; wait again, or stop it",
                                     context.session_label(), arguments.text("--timeout")));
  }
  BERTH_TRY(rested);
  const View session = *rested;
  const std::string status = views::render_status(context.style(), session);
  if (session["status"].text() == "asking") {
    context.report(session, status);
    context.hint(fmt::format("See what it asks: berth asks {}", views::handle_of(session)));
    return Exit::needs_answer;
  }
  context.report(session, status + views::render_fault(context.style(), session["lastError"]));
  return exit_for_outcome(session["lastOutcome"].text());
}

}  // namespace

Group log_commands() {
  return {
      "Watching",
      {attach_command(),
       {.name = "log",
        .summary = "Print a session's transcript",
        .details = "With --json it prints every event, one per line.",
        .operands = {session_operand()},
        .options = {{"--after", "SEQ", "Start after this event", ValueKind::count},
                    {"--follow", "", "Go on printing as things happen"}},
        .examples = {{"berth log api --follow", "Ctrl-C leaves the turn running"},
                     {"berth log api --json --after 120", "The events since number 120"}},
        .run = run_log},
       {.name = "wait",
        .summary = "Wait until a session needs an answer or has nothing left to run",
        .details = "It exits with 5 at an ask, 3 on a timeout, and otherwise by the last turn's\n"
                   "outcome: 0 completed, 1 failed, 4 interrupted, 6 lost.",
        .operands = {session_operand()},
        .options = {{"--timeout", "SECONDS", "Give up after this long", ValueKind::seconds}},
        .examples = {{"berth wait api && make test", "Go on if the turn completed"},
                     {"berth wait api --timeout 600", "For ten minutes at most"}},
        .run = run_wait}}};
}

}  // namespace berth::cli
