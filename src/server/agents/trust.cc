#include "agents/trust.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"

namespace berth::daemon {
namespace {

using api::TrustedBy;
using Path = std::filesystem::path;

// A larger file counts as empty. Claude Code's own also holds its history of prompts.
constexpr std::size_t kMaxAgentConfigBytes = 16 * kMiB;
constexpr std::size_t kMaxFolderConfigBytes = 64 * kKiB;

// ---- Folders

struct Project {
  std::string root;                  // What trust is given to.
  std::vector<std::string> folders;  // From the session's up to its checkout's top, and the root.
};

std::vector<Path> upwards_from(const std::string& folder) {
  std::vector<Path> folders{io::real_path(folder + "/.")};
  if (!folders[0].has_filename()) folders[0] = folders[0].parent_path();
  while (folders.back().has_relative_path()) folders.push_back(folders.back().parent_path());
  return folders;
}

// The path that git keeps in `file`, after `prefix`.
Path path_kept_in(const Path& file, std::string_view prefix) {
  const std::string text = io::read_file(file, kMaxFolderConfigBytes).value_or("");
  if (text.empty() || !text.starts_with(prefix)) return {};
  return io::real_path(file.parent_path() / trim(std::string_view(text).substr(prefix.size())));
}

// Any folder can claim to be a worktree, so the repository must say so too.
Path repository_of(const Path& checkout) {
  const Path own = path_kept_in(checkout / ".git", "gitdir:");
  if (own.parent_path().filename() != "worktrees" ||
      path_kept_in(own / "gitdir", "") != checkout / ".git") {
    return checkout;
  }
  const Path common = own.parent_path().parent_path();
  return common.filename() == ".git" ? common.parent_path() : common;
}

Project project_of(const std::string& cwd) {
  Project project;
  for (const Path& folder : upwards_from(cwd)) {
    project.folders.push_back(folder);
    if (!io::exists(folder / ".git")) continue;
    project.root = project.folders.emplace_back(repository_of(folder));
    return project;
  }
  project.root = project.folders.front();
  return project;
}

bool is_within(const Project& project, const std::string& top) {
  return top.starts_with('/') && std::ranges::any_of(project.folders, [&](const std::string& one) {
           return (one + "/").starts_with(top.ends_with('/') ? top : top + "/");
         });
}

// ---- Each agent's ways

std::string variable_of(const Program& program, const std::string& name) {
  const auto found = program.agent.environment.find(name);
  return found != program.agent.environment.end() ? found->second : "";
}

// Null if it is missing or broken. Some agents allow lines of comment.
Json read_settings(const std::string& path, std::size_t max_bytes) {
  const std::string text = io::is_file(path) ? io::read_file(path, max_bytes).value_or("") : "";
  std::string plain;
  for (const std::string_view line : split_lines(text)) {
    if (!trim(line).starts_with("//")) plain += line;
  }
  return parse_json(plain).value_or(Json());
}

bool claude_trusts(const Program& program, const Project& project) {
  std::string home = variable_of(program, "CLAUDE_CONFIG_DIR");
  if (home.empty()) home = variable_of(program, "HOME");
  const Json config = read_settings(home + "/.claude.json", kMaxAgentConfigBytes);
  return std::ranges::any_of(project.folders, [&](const std::string& folder) {
    return View(config)["projects"][folder]["hasTrustDialogAccepted"].is_true();
  });
}

// Also where the folder has no settings yet, since Claude Code would load those that appear.
void steer_claude(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by != TrustedBy::nobody) return;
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

bool codex_trusts(const Program& program, const Project& project) {
  const std::string config = home_of(program).value_or("") + "/config.toml";
  return std::ranges::any_of(project.folders, [&](const std::string& folder) {
    return read_toml_text(config, {"projects", folder, "trust_level"}) == "trusted";
  });
}

// Codex keeps to its own trust. berth's lasts for this process, and is given only where there is
// something to load, since it also widens Codex's default sandbox.
void steer_codex(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by != TrustedBy::berth || trust.files.empty()) return;
  program.agent.argv.insert(program.agent.argv.end(),
                            {"-c", fmt::format(R"(projects={{{}={{trust_level="trusted"}}}})",
                                               print_json(Json(trust.folder)))});
}

bool copilot_trusts(const Program& program, const Project& project) {
  const Json config =
      read_settings(home_of(program).value_or("") + "/config.json", kMaxAgentConfigBytes);
  return std::ranges::any_of(View(config)["trustedFolders"].items(),
                             [&](View folder) { return is_within(project, folder.string()); });
}

// Copilot runs a folder's hooks whatever its trust, and its servers only by its own.
void steer_copilot(const api::Trust& trust, Program& program, adapters::Launch& launch) {
  Object options;
  if (trust.by == TrustedBy::nobody) options["enableFileHooks"] = false;
  const Project project = project_of(program.agent.cwd);
  Object servers;
  for (const std::string& folder : project.folders) {
    if (trust.by != TrustedBy::berth) break;
    const Json listed = read_settings(folder + "/.mcp.json", kMaxFolderConfigBytes);
    for (const auto& server : View(listed)["mcpServers"].object()) {
      Object entry = View(server.value()).object();
      entry.emplace("tools", Array(1, "*"));
      servers.emplace(server.key(), std::move(entry));
    }
    if (folder == project.root || io::exists(folder + "/.git")) break;
  }
  for (const api::McpServer& own : launch.setup.mcp_servers) servers.erase(own.name);
  if (!servers.empty()) options["mcpServers"] = std::move(servers);
  merge(options, launch.setup.options);
  launch.setup.options = std::move(options);
}

bool gemini_trusts(const Program& program, const Project& project) {
  if (variable_of(program, "GEMINI_CLI_TRUST_WORKSPACE") == "true") return true;
  std::string home = variable_of(program, "GEMINI_CLI_HOME");
  if (home.empty()) home = variable_of(program, "HOME");
  const Json folders = read_settings(home + "/.gemini/trustedFolders.json", kMaxAgentConfigBytes);
  return std::ranges::any_of(View(folders).object(), [&](const auto& entry) {
    const Path folder(std::string(entry.key()));
    return (entry.value() == "TRUST_FOLDER" && is_within(project, folder)) ||
           (entry.value() == "TRUST_PARENT" && is_within(project, folder.parent_path()));
  });
}

void steer_gemini(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by == TrustedBy::agent || trust.files.empty()) return;
  program.agent.environment["GEMINI_CLI_TRUST_WORKSPACE"] =
      trust.by == TrustedBy::berth ? "true" : "false";
}

Object without_allowances(View rules) {
  Object kept;
  for (const auto& rule : rules.object()) {
    if (rule.value() == "allow") continue;
    kept[rule.key()] = rule.value().is_object() ? without_allowances(rule.value()) : rule.value();
  }
  return kept;
}

// opencode has no trust of its own. By default it asks nothing, so what the folder forbids stays.
void steer_opencode(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by != TrustedBy::nobody || trust.files.empty()) return;
  program.agent.environment["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1";
  Object rules;
  for (const std::string& file : trust.files) {
    const Json config =
        read_settings(io::is_folder(file) ? file + "/opencode.json" : file, kMaxFolderConfigBytes);
    const View given = View(config)["permission"];
    const Json all = given.is_string() ? Json(Object{{"*", given.json()}}) : given.json();
    merge(rules, without_allowances(all));
  }
  if (!rules.empty()) program.agent.environment.emplace("OPENCODE_PERMISSION", print_json(rules));
}

struct Ways {
  std::vector<std::string_view> files;  // What it loads from a folder, or from one above it.
  bool (*trusts)(const Program& program, const Project& project);
  void (*steer)(const api::Trust& trust, Program& program, adapters::Launch& launch);
};

// Null for an agent that berth knows nothing of, or that runs nothing from a folder.
const Ways* ways_of(const Program& program) {
  static const std::map<std::string, Ways> kWays{
      {"claude",
       {{".claude/settings.json", ".claude/settings.local.json", ".claude/agents",
         ".claude/commands", ".claude/skills", ".mcp.json", "../CLAUDE.md"},
        claude_trusts,
        steer_claude}},
      {"codex",
       {{".codex/config.toml", ".codex/hooks.json", ".codex/rules"}, codex_trusts, steer_codex}},
      {"copilot",
       {{".github/hooks", ".github/copilot", ".claude/settings.json", ".claude/settings.local.json",
         ".mcp.json"},
        copilot_trusts,
        steer_copilot}},
      {"gemini", {{".gemini/settings.json"}, gemini_trusts, steer_gemini}},
      {"opencode", {{"opencode.json", "opencode.jsonc", ".opencode"}, nullptr, steer_opencode}},
  };
  const auto found = kWays.find(program.known_as);
  return found != kWays.end() ? &found->second : nullptr;
}

std::vector<std::string> files_for(const Ways& ways, const Program& program) {
  const std::string home = io::real_path(variable_of(program, "HOME"));
  std::vector<std::string> files;
  for (const Path& folder : upwards_from(program.agent.cwd)) {
    for (const std::string_view name : ways.files) {
      // There the agent's folder is the user's own.
      if (folder == home && (contains(name, "/") || io::is_folder(folder / name))) continue;
      const std::string file = (folder / name).lexically_normal();
      if (io::exists(file) && std::ranges::count(files, file) == 0) files.push_back(file);
    }
  }
  return files;
}

// ---- The user's word to berth

std::string record_of(const io::Paths& paths, const std::string& root) {
  return fmt::format("{}/{}.json", paths.trust(), fingerprint(root));
}

Result<api::TrustedFolder> read_record(const std::string& path) {
  return io::read_file(path, kMaxFolderConfigBytes).and_then(parse_as<api::TrustedFolder>);
}

}  // namespace

api::Trust trust_in(const io::Paths& paths, const Program& program) {
  const Project project = project_of(program.agent.cwd);
  const auto record = read_record(record_of(paths, project.root));
  api::Trust trust{.folder = project.root, .declined = record && !record->trusted};
  const Ways* ways = ways_of(program);
  if (ways != nullptr) trust.files = files_for(*ways, program);
  if (record && record->trusted) {
    trust.by = TrustedBy::berth;
  } else if (ways != nullptr && ways->trusts != nullptr && ways->trusts(program, project)) {
    trust.by = TrustedBy::agent;
  }
  return trust;
}

void apply_trust(const api::Trust& trust, Program& program, adapters::Launch& launch) {
  if (const Ways* ways = ways_of(program)) ways->steer(trust, program, launch);
  if (trust.by != TrustedBy::nobody || trust.files.empty()) return;
  launch.notice = fmt::format(
      "{} is not trusted, so the agent runs without the hooks, servers and settings of {}. To use "
      "them, run `berth trust` in that folder, and relaunch the session.",
      trust.folder, fmt::join(trust.files, ", "));
}

Result<api::TrustedFolder> set_trust(const io::Paths& paths, const std::string& cwd, bool trusted) {
  // Trust can be taken back from a folder that is gone, since another may take its place.
  if (!cwd.starts_with('/') || cwd.find('\0') != std::string::npos ||
      (!io::is_folder(cwd) && !io::exists(record_of(paths, cwd)))) {
    return not_found("folder",
                     fmt::format("there is no folder \"{}\"; give the absolute path of one",
                                 headline(cwd, kMaxQuotedBytes)));
  }
  const api::TrustedFolder folder{io::is_folder(cwd) ? project_of(cwd).root : cwd, trusted};
  BERTH_TRY(io::make_folder(paths.trust()));
  BERTH_TRY(io::write_file(record_of(paths, folder.folder), print_json(encode(folder))));
  return folder;
}

std::vector<api::TrustedFolder> list_trust(const io::Paths& paths) {
  std::vector<api::TrustedFolder> folders;
  for (const std::string& name : io::list_folder(paths.trust())) {
    auto record = read_record(paths.trust() + "/" + name);
    if (record && name.ends_with(".json")) folders.push_back(std::move(*record));
  }
  std::ranges::sort(folders, {}, &api::TrustedFolder::folder);
  return folders;
}

}  // namespace berth::daemon
