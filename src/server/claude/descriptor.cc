#include "agents/descriptor.h"
#include "agents/sandbox.h"

#include <algorithm>

namespace berth::daemon {
namespace {

bool claude_trusts(const Program& program, const Project& project) {
  std::string home = program.variable("CLAUDE_CONFIG_DIR");
  if (home.empty()) home = program.variable("HOME");
  const Json config = read_settings(home + "/.claude.json", kMaxAgentConfigBytes);
  return std::ranges::any_of(project.folders, [&](const std::string& folder) {
    return View(config)["projects"][folder]["hasTrustDialogAccepted"].is_true();
  });
}

// Also where the folder has no settings yet, since Claude Code would load those that appear.
void keep_claude_to(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by != api::TrustedBy::nobody) return;
  std::vector<std::string>& argv = program.agent.argv;
  // The last two bring the folder's CLAUDE.md back, and nothing that runs.
  argv.insert(argv.end(), {"--setting-sources=user", "--add-dir=."});
  program.agent.environment["CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD"] = "1";
  // What the folder forbids needs no trust.
  std::map<std::string, std::vector<std::string>> rules;
  for (const std::string& file : trust.files) {
    const Json settings = read_settings(file, kMaxFolderConfigBytes);
    for (const char* kind : {"deny", "ask"}) {
      for (const View rule : View(settings)["permissions"][kind].items()) {
        rules[kind].push_back(rule.string());
      }
    }
  }
  if (!rules.empty()) {
    argv.push_back("--settings=" + print_json(Object{{"permissions", encode(rules)}}));
  }
}

Result<> confine_claude(Program& program, adapters::Launch& launch) {
  constexpr std::string_view kOption = "--settings=";
  BERTH_TRY(check_installed("socat", "socat"));
  const api::Confinement sandbox = launch.sandbox.value_or(api::Confinement{});
  // It takes only the last such option.
  Object settings;
  std::erase_if(program.agent.argv, [&](const std::string& word) {
    const auto earlier = word.starts_with(kOption) ? parse_json(word.substr(kOption.size()))
                                                   : fail(ErrorKind::invalid, "");
    if (earlier) merge(settings, View(*earlier).object());
    return earlier.has_value();
  });
  std::vector<std::string> readable = sandbox.writable;
  std::vector<std::string> fixed;
  for (const std::string& path : sandbox.read_only) {
    readable.push_back(path);
    // Its denials beat its allowances, however deep those are.
    if (std::ranges::none_of(sandbox.writable,
                             [&](const std::string& one) { return one.starts_with(path + "/"); }))
      fixed.push_back(path);
  }
  Array secrets;
  for (const std::string& name : sandbox.secrets)
    secrets.push_back(Object{{"name", name}, {"mode", "deny"}});
  const Object paths{{"allowWrite", encode(sandbox.writable)},
                     {"denyWrite", encode(fixed)},
                     {"denyRead", encode(sandbox.hidden)},
                     {"allowRead", encode(readable)}};
  merge(settings,
        {{"sandbox",
          Object{{"enabled", true},
                 {"failIfUnavailable", true},
                 {"autoAllowBashIfSandboxed", true},
                 {"allowUnsandboxedCommands", true},
                 {"network", Object{{"allowedDomains", Array(sandbox.network ? 1 : 0, "*")}}},
                 {"credentials", Object{{"envVars", std::move(secrets)}}},
                 {"filesystem", paths}}}});
  program.agent.argv.push_back(std::string(kOption) + print_json(Json(std::move(settings))));
  program.agent.environment["CLAUDE_CODE_TMPDIR"] = sandbox.temporary;
  return {};
}

}  // namespace

Descriptor describe_claude() {
  return {
      .name = "claude",
      .protocol = api::Protocol::claude,
      .command = {"claude"},
      .package = "@anthropic-ai/claude-code",
      .sign_in = "claude auth login",
      .home_variables = {"CLAUDE_CONFIG_DIR"},
      .credential_variables = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN",
                               "CLAUDE_CODE_OAUTH_TOKEN"},
      .misleading_variable = "CLAUDECODE",  // It would think that it runs inside itself.
      .has_uuids = true,
      .sign_in_paths = {"~/.claude", "~/.claude.json"},
      .sandbox =
          "Claude Code's own sandbox holds the files, processes and network. With the network on, "
          "it goes through a proxy. Your own sandbox settings add to berth's.",
      .confine = confine_claude,
      .trusted_files = {".claude/settings.json", ".claude/settings.local.json", ".claude/agents",
                        ".claude/commands", ".claude/skills", ".mcp.json", "../CLAUDE.md"},
      .trusts = claude_trusts,
      .keep_to = keep_claude_to};
}

}  // namespace berth::daemon
