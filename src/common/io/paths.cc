#include "io/paths.h"

#include "io/system.h"

namespace berth::io {
namespace {

std::string variable(const Environment& environment, const char* name) {
  const auto found = environment.find(name);
  return found != environment.end() ? found->second : "";
}

// The XDG rule: a relative path in the variable counts as unset.
std::string xdg_folder(const Environment& environment, const char* name,
                       const std::string& below_home) {
  if (const std::string set = variable(environment, name); set.starts_with('/'))
    return set + "/berth";
  const std::string home = variable(environment, "HOME");
  return home.empty() ? "" : home + below_home + "/berth";
}

}  // namespace

Result<Paths> Paths::from(const Environment& environment) {
  const std::string home = variable(environment, "BERTH_HOME");
  const std::string state =
      home.empty() ? xdg_folder(environment, "XDG_STATE_HOME", "/.local/state") : home;
  const std::string config =
      home.empty() ? xdg_folder(environment, "XDG_CONFIG_HOME", "/.config") : home;
  if (state.empty() || config.empty()) {
    return fail(ErrorKind::invalid, "berth has no folder for its files: set HOME or BERTH_HOME");
  }
  BERTH_TRY(check_reachable(state));
  return Paths{absolute_path(state), absolute_path(config + "/config.toml")};
}

Environment Paths::variables() const {
  if (config == state + "/config.toml") return {{"BERTH_HOME", state}};
  const auto above = [](const std::string& path) { return path.substr(0, path.rfind('/')); };
  return {{"BERTH_HOME", ""},
          {"XDG_STATE_HOME", above(state) + "/"},
          {"XDG_CONFIG_HOME", above(above(config)) + "/"}};
}

}  // namespace berth::io
