#include "agents/descriptor.h"

#include <algorithm>

#include "agents/sandbox.h"
#include "base/text.h"
#include "copilot/shapes.h"
#include "io/file.h"
#include "io/sandbox.h"

namespace berth::daemon {
namespace {

bool copilot_trusts(const Program& program, const Project& project) {
  const Json config =
      read_settings(home_of(program).value_or("") + "/config.json", kMaxAgentConfigBytes);
  return std::ranges::any_of(View(config)["trustedFolders"].items(),
                             [&](View folder) { return is_within(project, folder.string()); });
}

// Copilot runs a folder's hooks whatever its trust, and its servers only by its own.
void keep_copilot_to(const api::Trust& trust, Program& program, adapters::Launch& launch) {
  Object options;
  if (trust.by == api::TrustedBy::nobody) options["enableFileHooks"] = false;
  const Project project = project_of(program.agent.cwd);
  Object servers;
  for (const std::string& folder : project.folders) {
    if (trust.by != api::TrustedBy::berth) break;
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

Result<> confine_copilot(Program& program, adapters::Launch& launch) {
  if (io::is_root()) {
    return fail(ErrorKind::unsupported,
                "copilot's sandbox leaves root's commands the power to undo it; run berth as "
                "another user, or use another agent");
  }
  if (!launch.sandbox) return {};
  if (launch.sandbox->network)
    BERTH_TRY(check_installed("slirp4netns", "slirp4netns and iptables"));
  // It shows only what it is given, and / would take its devices away.
  for (const std::string& name : io::list_folder("/")) {
    if (!is_one_of(name, {"dev", "proc", "sys", "run"}) && io::is_folder("/" + name))
      launch.sandbox->read_only.push_back("/" + name);
  }
  program.agent.environment["TMPDIR"] = launch.sandbox->temporary;
  return {};
}

}  // namespace

Descriptor describe_copilot() {
  return {.name = "copilot",
          .protocol = api::Protocol::copilot,
          .command = {"copilot"},
          .other_program = "copilot-runtime",
          .package = "@github/copilot",
          .sign_in = "copilot login",
          .home_variables = {"COPILOT_HOME"},
          .credential_variables = {"COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN",
                                   "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"},
          .misleading_variable = "COPILOT_CLI_PATH",  // It may point at berth.
          .provider_variable = "COPILOT_PROVIDER_BASE_URL",
          .variables_for_ui = adapters::copilot::variables_for_ui,
          .sign_in_paths = {"~/.copilot"},
          .sandbox =
              "Copilot's own sandbox holds the files, processes and network, but not for root. "
              "Unix sockets outside /run, other than berth's, can be reached.",
          .confine = confine_copilot,
          .trusted_files = {".github/hooks", ".github/copilot", ".claude/settings.json",
                            ".claude/settings.local.json", ".mcp.json"},
          .trusts = copilot_trusts,
          .keep_to = keep_copilot_to};
}

}  // namespace berth::daemon
