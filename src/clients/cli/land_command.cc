#include <fmt/format.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/turn_watch.h"
#include "views/views.h"

namespace berth::cli {
namespace {

namespace events = api::events;

// Shows a landing until it has ended.
class LandingWatch {
 public:
  LandingWatch(Context& context, View session, int interrupt)
      : context_(context), session_(session), interrupt_(interrupt) {}

  Result<Exit> run(View begun) {
    for (client::Follower follower = context_.follow(session_, begun["seq"].integer().value_or(0));
         ;) {
      const auto event = follower.next(is_interrupted_ ? client::Until{}
                                                       : client::Until{.readable = {interrupt_}});
      if (!event && client::is_cut_short(event.error())) {
        is_interrupted_ = true;
        BERTH_TRY(context_.client().request(session_["id"].text(), api::Stop{.chore = true}));
        continue;
      }
      BERTH_TRY(event);
      if (const auto end = event->as<events::LandingEnded>()) return report(*end, begun);
      if (event->is<events::SessionDeleted>())
        return not_found("session", "the session has been removed");
      const auto needs_answer = show(*event);
      BERTH_TRY(needs_answer);
      if (!*needs_answer) continue;
      context_.report(begun, "The landing goes on once the agent has its answer.\n");
      return Exit::needs_answer;
    }
  }

 private:
  // Returns whether the agent waits for an answer that nobody here can give.
  Result<bool> show(const api::Event& event) {
    if (const auto ask = event.as<events::AskOpened>(); context_.json()) {
      if (!ask || ask->automatic) return false;
      return context_.request(api::ListAsks{}).map([](const api::AskList& open) {
        return !open.asks.empty();
      });
    }
    Console& console = context_.console();
    if (const auto notice = event.as<events::Notice>(); notice && !event.turn)
      console.tell(console.err_style().quote(notice->text,
                                             notice->output_of.empty() ? Ink::bold : Ink::dim));
    const auto fix = event.as<events::MessageAccepted>();
    if (!fix || fix->source != "system" || is_interrupted_) return false;
    console.tell(console.err_style().paint(Ink::yellow, "The agent is asked to fix that.") + "\n");
    return watch_turn(context_, session_,
                      encode(api::Sent{.message = fix->message, .seq = event.seq - 1}), interrupt_)
        .map([](Exit exit) { return exit == Exit::needs_answer; });
  }

  Result<Exit> report(const api::Landed& landed, View begun) {
    const bool is_done =
        landed.outcome == api::LandOutcome::landed || landed.outcome == api::LandOutcome::proposed;
    Object reply = encode_object(landed);
    reply["replayed"] = begun["replayed"].is_true();
    context_.report(Json(std::move(reply)), is_done ? visible(landed.detail) + "\n" : "");
    if (landed.outcome == api::LandOutcome::landed)
      context_.hint("To remove its worktree and branch: berth close " + views::handle_of(session_));
    if (is_done) return Exit::done;
    if (landed.outcome == api::LandOutcome::stopped) return Exit::interrupted;
    // The check's output has been shown.
    const bool is_shown = landed.outcome == api::LandOutcome::check_failed && !context_.json();
    std::string why = is_shown ? landed.detail.substr(0, landed.detail.find(":\n")) : landed.detail;
    if (landed.outcome != api::LandOutcome::refused && !context_.arguments().has("--fix"))
      why += "\nWith --fix, the agent is asked to fix that.";
    return fail(ErrorKind::conflict, "not landed: " + why);
  }

  Context& context_;
  View session_;
  int interrupt_;
  bool is_interrupted_ = false;
};

Result<Exit> run_land(Context& context) {
  const Arguments& arguments = context.arguments();
  const api::Land land{arguments.text("--message"), arguments.text("--base"),
                       arguments.has("--squash"),   arguments.has("--fix"),
                       arguments.has("--pr"),       false};
  if (land.pr && land.squash)
    return usage_error("a pull request is squashed where it is merged; leave --squash out");
  if (arguments.has("--message") && trim(land.message).empty())
    return usage_error("the message is empty");
  const auto session = context.session();
  BERTH_TRY(session);
  const auto interrupt = catch_interrupt();
  BERTH_TRY(interrupt);
  Object params = encode_object(land);
  params["wait"] = false;
  const auto begun =
      context.change(api::Land::kMethod.name, context.change_params(std::move(params)));
  BERTH_TRY(begun);
  return LandingWatch(context, *session, *interrupt).run(*begun);
}

}  // namespace

Command land_command() {
  return {
      .name = "land",
      .summary = "Commit a session's worktree, check it, and merge it into its base",
      .details =
          "The base moves only if the check in .berth.toml passes on the merged result.\nCtrl-C "
          "stops the landing. Closing the terminal does not.",
      .operands = {session_operand()},
      .options =
          Options{
              {.name = "--message",
               .value = "MESSAGE",
               .help = "For the commit (default: the session's title)",
               .letter = "-m"},
              {"--squash", "", "Land it as one commit"},
              {"--fix", "", "Send a conflict or a failed check to the agent, three times at most"},
              {"--pr", "", "Push the branch and open a pull request through gh"},
              {"--base", "BRANCH", "Land on this one (default: the one that it began on)"}} +
          change_options(),
      .examples = {{"berth land api --squash -m 'Add the API'", "Then: berth close api"},
                   {"berth land api --pr", "Prints its address"}},
      .run = run_land};
}

}  // namespace berth::cli
