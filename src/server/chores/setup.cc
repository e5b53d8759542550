#include <fmt/format.h>

#include <algorithm>

#include "chores/shell.h"
#include "config/config.h"
#include "io/file.h"
#include "io/socket.h"

namespace berth::daemon::chores {
namespace {

// Below the ports that Linux gives to outgoing connections.
constexpr int kFirstPort = 20'000;
constexpr int kPortsInBlock = 10;
constexpr int kBlocks = 1200;
constexpr Millis kTeardownTimeout = 120'000;

Result<int> free_block(const io::Paths& paths, int preferred, const std::vector<int>& taken) {
  // Two installations on one machine begin far apart.
  const int first = preferred != 0
                        ? (preferred - kFirstPort) / kPortsInBlock
                        : static_cast<int>(std::hash<std::string>()(paths.state) % kBlocks);
  for (int tried = 0; tried < kBlocks; ++tried) {
    const int port = kFirstPort + ((first + tried) % kBlocks * kPortsInBlock);
    bool is_free = std::ranges::count(taken, port) == 0;
    for (int offset = 0; is_free && offset < kPortsInBlock; ++offset)
      is_free = io::is_port_free(port + offset);
    if (is_free) return port;
  }
  return fail(ErrorKind::busy, "no block of ports is free; close some sessions");
}

Result<> run_own(const Site& site, const core::Worktree& worktree, bool is_setup) {
  const auto commands = commands_of(worktree);
  BERTH_TRY(commands);
  const std::string name = is_setup ? "setup" : "teardown";
  const std::string& command = is_setup ? commands->setup : commands->teardown;
  if (command.empty() || !io::is_folder(worktree.folder)) return {};
  const auto may_run = site.may_run(worktree.folder, *commands);
  BERTH_TRY(may_run);
  if (!*may_run) {
    site.tell({fmt::format(
        "The {} is left out, since you do not trust the repository; `berth trust` changes that.",
        name)});
    return {};
  }
  const auto finish = run_command(site, worktree, name, command,
                                  is_setup ? std::nullopt : std::optional(kTeardownTimeout));
  BERTH_TRY(finish);
  if (finish->code == 0) return {};
  return fail(
      ErrorKind::invalid,
      fmt::format("the {} exited with status {}; `berth log` has its output", name, finish->code));
}

}  // namespace

Result<api::Commands> commands_of(const core::Worktree& worktree) {
  const bool has_own =
      !worktree.checkout.empty() && io::exists(worktree.checkout + "/" + kCommandsFile);
  return read_commands(has_own ? worktree.checkout : worktree.folder);
}

Result<> prepare(const io::Paths& paths, core::Worktree& worktree, const std::vector<int>& taken) {
  for (const core::Worktree* one : core::each_of(worktree)) {
    // A mistake in the file is the setup's to report.
    const auto commands = commands_of(*one);
    if (!commands || !commands->setup.empty()) worktree.setup = core::Readiness::due;
    if (!commands || !commands->empty()) worktree.owes_teardown = true;
  }
  return free_block(paths, worktree.port, taken).map([&](int port) { worktree.port = port; });
}

Result<> set_up(Site site) {
  const auto lock = take_over(site);
  BERTH_TRY(lock);
  for (const core::Worktree* one : core::each_of(site.worktree))
    BERTH_TRY(run_own(site, *one, true));
  return {};
}

Result<> tear_down(Site site) {
  const auto lock = take_over(site);
  BERTH_TRY(lock);
  Result<> all;
  for (const core::Worktree* one : core::each_of(site.worktree)) {
    if (const Result<> done = run_own(site, *one, false); !done) all = done;
  }
  return all;
}

void forget(const io::Paths& paths, const std::string& session) {
  io::remove_file(paths.chores() + "/" + session);
}

}  // namespace berth::daemon::chores
