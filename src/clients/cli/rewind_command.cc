#include "cli/context.h"
#include "views/changes.h"

#include "base/text.h"

namespace berth::cli {
namespace {

// Gives the last turn that the person has seen.
Result<std::string> confirm_rewind(Context& context, const Json& preview, bool is_forced) {
  const auto shown = decode_leniently<api::Rewound>(preview);
  // The daemon refuses it, and says why.
  if (!is_forced && views::needs_force(shown)) return shown.last_turn;
  Console& console = context.console();
  console.tell(views::render_rewind(console.err_style(), shown, false));
  Console::discard_typed_input();
  console.tell("Go on? [y/N] ");
  if (is_one_of(to_lower(trim(console.read_line().value_or(""))), {"y", "yes"}))
    return shown.last_turn;
  return fail(ErrorKind::conflict, "nothing was taken back");
}

Result<Exit> run_rewind(Context& context) {
  const Arguments& arguments = context.arguments();
  api::Rewind rewind{{arguments.text("--to"), arguments.has("--undo"),
                      arguments.has("--files-only"), arguments.has("--conversation-only")},
                     arguments.has("--force")};
  if (rewind.files_only && rewind.conversation_only)
    return usage_error("give only one of --files-only and --conversation-only");
  if (rewind.undo && (arguments.has("--to") || rewind.files_only || rewind.conversation_only))
    return usage_error("--undo reverses the whole of the last rewind; give it alone");
  if (arguments.has("--to") && rewind.to.empty())
    return usage_error("--to takes a turn, such as t3");
  const bool is_dry = arguments.has("--dry-run");
  if (is_dry || context.is_interactive()) {
    Object params = encode_object<api::RewindChoice>(rewind);
    params["session"] = arguments.text("SESSION");
    const auto preview = context.call(api::PreviewRewind::kMethod.name, params);
    // A repeat under its key has nothing left to show.
    if (is_dry || !arguments.has("--id")) BERTH_TRY(preview);
    if (is_dry)
      return context.report(
          *preview,
          views::render_rewind(context.style(), decode_leniently<api::Rewound>(*preview), false));
    if (preview)
      BERTH_TRY(confirm_rewind(context, *preview, rewind.force).map([&](std::string turn) {
        rewind.if_turn = std::move(turn);
      }));
  }
  const auto done =
      context.change(api::Rewind::kMethod.name, context.change_params(encode_object(rewind)));
  BERTH_TRY(done);
  context.report(
      *done, views::render_rewind(context.style(), decode_leniently<api::Rewound>(*done), true));
  if (!rewind.undo)
    context.hint("To reverse this: berth rewind " + context.session_label() + " --undo");
  return View(*done)["failure"] ? Exit::failed : Exit::done;
}

}  // namespace

Command rewind_command() {
  return {.name = "rewind",
          .summary = "Take turns back: their files and their part of the conversation",
          .details =
              "On a terminal it first shows what will change. Files that the turns did not\n"
              "change stay as they are, and so do ignored files and git's commits.",
          .operands = {session_operand()},
          .options = Options{{"--to", "TURN",
                              "The last turn to keep, or t0 for none (default: take back one)"},
                             {"--undo", "", "Go back to how it was before the last rewind"},
                             {"--files-only", "", "Leave the conversation"},
                             {"--conversation-only", "", "Leave the files"},
                             {"--force", "", "Also overwrite what somebody else has changed since"},
                             {"--dry-run", "", "Only show what would change"}} +
                     change_options(),
          .examples = {{"berth rewind api", "The last turn"},
                       {"berth rewind api --to t3", "All that followed t3"},
                       {"berth rewind api --undo", "It was right after all"}},
          .run = run_rewind};
}

}  // namespace berth::cli
