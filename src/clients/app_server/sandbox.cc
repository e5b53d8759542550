#include "app_server/sandbox.h"

namespace berth::bridges::app_server {
namespace {

// All but those that only read, talk or delegate. A sub-agent's tools meet the hook themselves.
constexpr std::string_view kClaudeToolsThatAct =
    "^(?!(Read|Glob|Grep|Agent|ToolSearch|TodoWrite|Task[A-Za-z]*|AskUserQuestion|"
    "(Enter|Exit)PlanMode)$)";

}  // namespace

Result<> stand_in_for_sandbox(std::string_view protocol, Object& create) {
  if (protocol == "claude") {
    // A hook outranks the user's rules and mode. The adapter answers this one with "ask".
    const Object hook{{"matcher", kClaudeToolsThatAct}, {"hookCallbackIds", Array{"ask"}}};
    Array hooks;
    hooks.emplace_back(hook);
    create["options"] = Object{{"hooks", Object{{"PreToolUse", std::move(hooks)}}}};
    return {};
  }
  if (protocol == "acp" && create.at("agent") == "builtin") return {};
  return fail(ErrorKind::unsupported,
              "sandbox: this agent has none, and may act without asking; to run it under its own "
              "settings, pass -s danger-full-access");
}

}  // namespace berth::bridges::app_server
