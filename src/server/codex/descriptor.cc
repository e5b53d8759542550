#include "agents/descriptor.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::daemon {
namespace {

bool codex_trusts(const Program& program, const Project& project) {
  const std::string config = home_of(program).value_or("") + "/config.toml";
  return std::ranges::any_of(project.folders, [&](const std::string& folder) {
    return read_toml_text(config, {"projects", folder, "trust_level"}) == "trusted";
  });
}

// Codex keeps to its own trust. berth's lasts for this process, and is given only where there is
// something to load, since it also widens Codex's default sandbox.
void keep_codex_to(const api::Trust& trust, Program& program, adapters::Launch&) {
  if (trust.by != api::TrustedBy::berth || trust.files.empty()) return;
  program.agent.argv.insert(program.agent.argv.end(),
                            {"-c", fmt::format(R"(projects={{{}={{trust_level="trusted"}}}})",
                                               print_json(Json(trust.folder)))});
}

Result<> confine_codex(Program&, adapters::Launch& launch) {
  const Object& options = launch.setup.options;
  if (!options.contains("sandbox") && !options.contains("permissions")) return {};
  return fail(ErrorKind::invalid,
              "Codex's options choose a sandbox, and so does the session; give only one");
}

}  // namespace

Descriptor describe_codex() {
  return {.name = "codex",
          .protocol = api::Protocol::codex,
          .command = {"codex"},
          .package = "@openai/codex",
          .sign_in = "codex login",
          .home_variables = {"CODEX_HOME"},
          .credential_variables = {"OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"},
          .has_remote_ui = true,
          .sign_in_paths = {"~/.codex"},
          .sandbox =
              "Codex's own sandbox holds the files, processes and network. With the network on, "
              "Unix sockets other than berth's can be reached.",
          .confine = confine_codex,
          .trusted_files = {".codex/config.toml", ".codex/hooks.json", ".codex/rules"},
          .trusts = codex_trusts,
          .keep_to = keep_codex_to};
}

}  // namespace berth::daemon
