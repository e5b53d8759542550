#include "agents/sandbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "agents/descriptor.h"
#include "base/text.h"
#include "io/file.h"
#include "io/sandbox.h"

namespace berth::daemon {
namespace {

constexpr std::array kSecretPaths{
    "~/.ssh",   "~/.gnupg",           "~/.aws",   "~/.config/gh",
    "~/.netrc", "~/.git-credentials", "~/.npmrc", "~/.docker/config.json"};

Failure refusal(std::string_view why) {
  return fail(ErrorKind::unsupported,
              fmt::format("the sandbox cannot be enforced: {}, or give --sandbox none", why));
}

bool is_secret(const std::string& variable) {
  const std::string name = to_lower(variable);
  return contains(name, "key") || contains(name, "secret") || contains(name, "token") ||
         contains(name, "password") || contains(name, "credential") ||
         name == "anthropic_custom_headers";
}

bool is_in(const std::string& path, const std::string& folder) {
  return folder == "/" || (path + "/").starts_with(folder + "/");
}

void add(std::vector<std::string>& paths, const std::string& path) {
  const std::string real = io::real_path(path);
  if (io::exists(real) && std::ranges::count(paths, real) == 0) paths.push_back(real);
}

// A commit in a worktree writes objects, refs and the worktree's own index. What could make git run
// a program stays as it is. A main checkout has those side by side, so git can only read there.
Result<> add_folder(const std::string& folder, bool is_own_worktree, api::Confinement& sandbox) {
  const Project project = project_of(folder);
  add(sandbox.writable, is_own_worktree && !project.top.empty() ? project.top : folder);
  if (project.top.empty()) return {};
  add(sandbox.read_only, project.top + "/.git");
  const std::string own = git_folder_of(project);
  if (own.empty()) return {};
  const std::string common = std::filesystem::path(own).parent_path().parent_path();
  if (!io::exists(own + "/config.worktree"))
    BERTH_TRY(io::write_file(own + "/config.worktree", ""));
  for (const char* name : {"/objects", "/refs", "/logs", "/reftable", "/lfs"})
    add(sandbox.writable, common + name);
  add(sandbox.writable, own);
  for (const char* name : {"", "/hooks", "/config"}) add(sandbox.read_only, common + name);
  for (const char* name : {"/commondir", "/gitdir", "/config.worktree", "/modules"})
    add(sandbox.read_only, own + name);
  return {};
}

}  // namespace

Result<> check_installed(const std::string& program, std::string_view package) {
  if (io::find_system_program(program)) return {};
  return refusal(fmt::format("{} is missing; install {}", program, package));
}

Result<> confine(const io::Paths& paths, const core::State& state, Program& program,
                 adapters::Launch& launch) {
  if (launch.relay)
    return refusal("a program that speaks the agent's own protocol could lift it; use berth's API");
  BERTH_TRY(check_installed("bwrap", "bubblewrap"));
  if (!io::has_namespaces()) return refusal("this system allows no user namespaces; enable them");
  const io::Environment& environment = program.agent.environment;
  api::Confinement& sandbox = launch.sandbox.emplace();
  sandbox.network = state.settings.network.value_or(false);
  BERTH_TRY(io::make_folder(paths.temporary(state.number)));
  sandbox.temporary = io::real_path(paths.temporary(state.number));
  sandbox.writable = {sandbox.temporary};
  BERTH_TRY(add_folder(launch.cwd, state.worktree.has_value(), sandbox));
  for (const std::string& folder : launch.added_folders)
    BERTH_TRY(add_folder(folder, false, sandbox));

  const auto homes = find_homes(paths, environment);
  BERTH_TRY(homes);
  std::vector<std::string> hidden;
  for (const std::string& path : {paths.state, paths.config}) add(hidden, path);
  for (const std::string& home : *homes) add(hidden, home);
  for (const char* path : kSecretPaths)
    add(hidden, expand_home(path, environment).value_or(paths.state));
  for (const std::string& path : hidden) {
    // A command could rename a folder above it, and the next would find it there.
    for (const std::string& folder : sandbox.writable) {
      if (is_in(path, folder))
        return refusal(fmt::format("{} holds {}, which must stay hidden; work in another folder",
                                   folder, path));
    }
    if (std::ranges::none_of(
            hidden, [&](const std::string& other) { return other != path && is_in(path, other); }))
      sandbox.hidden.push_back(path);
  }
  // An agent's skills have scripts, and its program may be installed there too.
  if (const auto home = home_of(program)) {
    for (const char* name : {"/skills", "/plugins", "/packages"})
      add(sandbox.read_only, *home + name);
  }
  for (const auto& variable : environment) {
    if (is_secret(variable.first)) sandbox.secrets.push_back(variable.first);
  }
  const auto own_part = program.descriptor->confine;
  return own_part != nullptr ? own_part(program, launch) : Result<>();
}

void forget_sandbox(const io::Paths& paths, const core::State& state) {
  std::error_code left;
  std::filesystem::remove_all(paths.temporary(state.number), left);
}

}  // namespace berth::daemon
