#include "acp/server.h"
#include "cli/context.h"
#include "cli/session_commands.h"

namespace berth::cli {
namespace {

Result<Exit> run_acp(Context& context) {
  BERTH_TRY(context.paths());
  if (!context.arguments().has("--agent")) return usage_error("name an agent, as in --agent codex");
  BERTH_TRY(bridges::acp::serve(
      *context.paths(),
      given_options(context.arguments(), {"agent", "model", "effort", "account"})));
  return Exit::done;
}

}  // namespace

Command acp_command() {
  return {
      .name = "acp",
      .summary = "Be an ACP agent for an editor",
      .details = "It speaks on stdin and stdout. When the editor closes, the turn goes on.",
      .options = {{"--agent", "AGENT", "The agent of new sessions, such as codex"},
                  {"--model", "MODEL", "Their model"},
                  {"--effort", "EFFORT", "How hard it reasons"},
                  {"--account", "ACCOUNT", "Their account"}},
      .examples = {{"berth acp --agent claude", "As the agent's command in the editor's settings"}},
      .run = run_acp};
}

}  // namespace berth::cli
