#include "connection/login.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "io/file.h"
#include "io/run.h"

namespace berth::client {
namespace {

constexpr Millis kSystemdTimeout = 5000;

// Nothing if it fails.
std::optional<std::string> output_of(std::vector<std::string> argv) {
  auto ran = io::run({.argv = std::move(argv),
                      .environment = io::current_environment(),
                      .timeout = kSystemdTimeout},
                     {});
  return ran && ran->code == 0 ? std::optional(std::move(ran->output)) : std::nullopt;
}

bool user_lingers() {
  std::array<char, 16 * kKiB> strings{};
  passwd entry{};
  passwd* user = nullptr;
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &user);
  return user != nullptr && io::exists(std::string("/var/lib/systemd/linger/") + user->pw_name);
}

}  // namespace

Login look_at_login() {
  const auto kills =
      output_of({"busctl", "get-property", "org.freedesktop.login1", "/org/freedesktop/login1",
                 "org.freedesktop.login1.Manager", "KillUserProcesses"});
  return {kills.has_value(), contains(kills.value_or(""), "true"), user_lingers()};
}

std::vector<std::string> scope_command() {
  io::Environment environment = io::current_environment();
  const std::string runtime = environment["XDG_RUNTIME_DIR"];
  const auto program = io::find_program("systemd-run", environment, "/");
  if (!program || runtime.empty() || !io::exists(runtime + "/systemd/private")) return {};
  if (const Login login = look_at_login(); !login.lingers && !login.kills_processes) return {};
  std::vector<std::string> command{
      "/usr/bin/env", "XDG_RUNTIME_DIR=" + runtime, *program, "--user", "--scope", "--quiet",
      "--collect",    "--slice=berth.slice",        "--"};
  std::vector<std::string> trial = command;
  trial.emplace_back("/bin/true");
  return output_of(std::move(trial)) ? command : std::vector<std::string>();
}

}  // namespace berth::client
