#include "app_server/sandbox.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::bridges::app_server {
namespace {

// All but those that only read, talk or delegate. A sub-agent's tools meet the hook themselves.
constexpr std::string_view kClaudeToolsThatAct =
    "^(?!(Read|Glob|Grep|Agent|ToolSearch|TodoWrite|Task[A-Za-z]*|AskUserQuestion|"
    "(Enter|Exit)PlanMode)$)";

Object policy_for(std::string_view mode) {
  if (mode == "danger-full-access") return {{"type", "dangerFullAccess"}};
  if (mode == "read-only") return {{"type", "readOnly"}, {"networkAccess", false}};
  if (mode != "workspace-write") return {{"type", "externalSandbox"}};
  return {{"type", "workspaceWrite"},
          {"writableRoots", Array{}},
          {"networkAccess", false},
          {"excludeTmpdirEnvVar", false},
          {"excludeSlashTmp", false}};
}

bool is_same_policy(View given, const Object& own) {
  return std::ranges::all_of(given.object(), [&](const auto& field) {
    const Json* known = own.if_contains(field.key());
    return known != nullptr ? *known == field.value() : field.value() == "restricted";
  });
}

Failure fixed_sandbox(std::string_view name) {
  return fail(ErrorKind::unsupported,
              fmt::format("{}: a thread keeps the sandbox that it started with; leave it out, or "
                          "start a new thread",
                          name));
}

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

Object sandbox_of(View session) {
  const View mode = session["metadata"]["sandbox"];
  if (mode) return policy_for(mode.text());
  return policy_for(session["approvals"].text() == "allow" ? "danger-full-access" : "");
}

Result<> check_same_sandbox(View session, View params) {
  const Object own = sandbox_of(session);
  if (params["sandbox"] && policy_for(params["sandbox"].text()) != own)
    return fixed_sandbox("sandbox");
  if (!is_same_policy(params["sandboxPolicy"], own)) return fixed_sandbox("sandboxPolicy");
  return {};
}

Result<> check_droppable(View config) {
  for (const auto& setting : config.object()) {
    if (!contains(setting.key(), "sandbox") && !contains(setting.key(), "permissions")) continue;
    return fail(ErrorKind::unsupported,
                fmt::format("config {}: berth cannot apply it to this thread; leave it out",
                            headline(setting.key(), kMaxQuotedBytes)));
  }
  return {};
}

}  // namespace berth::bridges::app_server
