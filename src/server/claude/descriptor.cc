#include "agents/descriptor.h"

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
      .trusted_files = {".claude/settings.json", ".claude/settings.local.json", ".claude/agents",
                        ".claude/commands", ".claude/skills", ".mcp.json", "../CLAUDE.md"},
      .trusts = claude_trusts,
      .keep_to = keep_claude_to};
}

}  // namespace berth::daemon
