#include "agents/descriptor.h"

#include <algorithm>

#include "acp/home.h"
#include "acp/shapes.h"
#include "base/text.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon {
namespace {

bool gemini_trusts(const Program& program, const Project& project) {
  if (program.variable("GEMINI_CLI_TRUST_WORKSPACE") == "true") return true;
  std::string home = program.variable("GEMINI_CLI_HOME");
  if (home.empty()) home = program.variable("HOME");
  const Json folders = read_settings(home + "/.gemini/trustedFolders.json", kMaxAgentConfigBytes);
  return std::ranges::any_of(View(folders).object(), [&](const auto& entry) {
    const std::filesystem::path folder(std::string(entry.key()));
    return (entry.value() == "TRUST_FOLDER" && is_within(project, folder)) ||
           (entry.value() == "TRUST_PARENT" && is_within(project, folder.parent_path()));
  });
}

void keep_gemini_to(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by == api::TrustedBy::agent || trust.files.empty()) return;
  program.agent.environment["GEMINI_CLI_TRUST_WORKSPACE"] =
      trust.by == api::TrustedBy::berth ? "true" : "false";
}

// A tool's patterns replace the user's one rule for that tool, so what they leave out must ask.
Object restrictions_in(View rules) {
  const auto restricts = [](View action) { return is_one_of(action.text(), {"ask", "deny"}); };
  Object kept;
  for (const auto& rule : rules.object()) {
    if (restricts(rule.value())) kept[rule.key()] = rule.value();
    for (const auto& pattern : View(rule.value()).object()) {
      if (!restricts(pattern.value())) continue;
      Json& patterns = kept.emplace(rule.key(), Object{{"*", "ask"}}).first->value();
      patterns.as_object()[pattern.key()] = pattern.value();
    }
  }
  return kept;
}

// opencode has no trust of its own. By default it asks nothing, so what the folder forbids stays.
void keep_opencode_to(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by != api::TrustedBy::nobody || trust.files.empty()) return;
  program.agent.environment["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1";
  Object rules;
  for (const std::string& file : trust.files) {
    const Json config =
        read_settings(io::is_folder(file) ? file + "/opencode.json" : file, kMaxFolderConfigBytes);
    const View given = View(config)["permission"];
    const Json all = given.is_string() ? Json(Object{{"*", given.json()}}) : given.json();
    merge(rules, restrictions_in(all));
  }
  if (!rules.empty()) program.agent.environment.emplace("OPENCODE_PERMISSION", print_json(rules));
}

// It goes by the text, since opencode reads more than JSON, and an escape could spell the word.
bool may_name_plugins(const std::string& config) {
  if (!io::is_file(config)) return false;
  const auto text = io::read_file(config, kMaxFolderConfigBytes);
  return !text || contains(*text, "plugin") || contains(*text, "\\u00");
}

// It imports them at the first message, whatever its variables say.
bool may_load_opencode_plugins(const std::string& path) {
  if (io::is_folder(path)) {
    return io::exists(path + "/plugin") || io::exists(path + "/plugins") ||
           may_name_plugins(path + "/opencode.json") || may_name_plugins(path + "/opencode.jsonc");
  }
  return may_name_plugins(path);
}

}  // namespace

Descriptor describe_acp() {
  return {.home_variables = {"BERTH_AGENT_HOME"},
          .credential_variables = {"*_API_KEY", "*_APIKEY", "*_API_TOKEN", "*_AUTH_TOKEN",
                                   "*_OAUTH_TOKEN", "*_ACCESS_TOKEN", "*_BEARER_TOKEN",
                                   "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                                   "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK",
                                   "COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN",
                                   "GOOGLE_APPLICATION_CREDENTIALS", "HF_TOKEN"},
          .variables_for_ui = adapters::acp::variables_for_ui};
}

Descriptor describe_builtin() {
  Descriptor agent = describe_acp();
  agent.name = "builtin";
  agent.command = {io::sibling_program("berth-agent")};
  agent.sandbox = "bubblewrap holds the files, processes, network and Unix sockets.";
  return agent;
}

Descriptor describe_gemini() {
  Descriptor agent = describe_acp();
  agent.name = agent.sign_in = "gemini";
  agent.command = {"gemini", "--acp"};
  agent.package = "@google/gemini-cli";
  agent.home_variables.emplace_back("GEMINI_CLI_HOME");
  agent.sign_in_paths = {"~/.gemini"};
  agent.trusted_files = {".gemini/settings.json"};
  agent.trusts = gemini_trusts;
  agent.keep_to = keep_gemini_to;
  agent.refile = refile_for_gemini;
  return agent;
}

Descriptor describe_opencode() {
  Descriptor agent = describe_acp();
  agent.name = "opencode";
  agent.command = {"opencode", "acp"};
  agent.package = "opencode-ai";
  agent.sign_in = "opencode auth login";
  agent.home_variables.emplace_back("XDG_DATA_HOME");
  agent.sign_in_paths = {"~/.local/share/opencode", "~/.config/opencode"};
  agent.trusted_files = {"opencode.json", "opencode.jsonc", ".opencode"};
  agent.keep_to = keep_opencode_to;
  agent.refile = refile_for_opencode;
  agent.runs_regardless = may_load_opencode_plugins;
  return agent;
}

}  // namespace berth::daemon
