#include <fmt/format.h>

#include <chrono>
#include <span>
#include <thread>

#include "agents/conversations.h"
#include "daemon/daemon.h"
#include "daemon/listener.h"
#include "daemon/restore.h"
#include "io/disk.h"
#include "io/file.h"
#include "io/service.h"
#include "io/socket.h"
#include "io/system.h"
#include "keeper/tree.h"

namespace berth::daemon {
namespace {

// The lock's holder may be starting, stopping, or only a keeper that looks whether it is free.
constexpr Millis kLockPatience = 10'000;
constexpr std::chrono::milliseconds kLockRetry(5);
constexpr std::size_t kMaxCheckedBytesWhileAgentsWait = 2 * kMiB;

constexpr std::string_view kUsage =
    "Usage: berthd --state FOLDER --config FILE [--restore BACKUP]\n"
    "Runs berth's daemon in the foreground. Any berth command starts it when it is needed.\n"
    "With --restore it does the work of `berth backup --restore` instead.\n";

// An empty Fd if another daemon is serving.
Result<io::Fd> take_lock(const io::Paths& paths) {
  const Millis deadline = io::now().steady + kLockPatience;
  while (true) {
    auto lock = io::try_lock(paths.lock());
    if (lock || lock.error().kind != ErrorKind::busy || io::now().steady > deadline) return lock;
    if (io::connect_to(paths.socket())) return io::Fd();
    std::this_thread::sleep_for(kLockRetry);
  }
}

Result<journal::Journal> open_journal(const io::Paths& paths) {
  // Made only once the journal is whole, so a first start may be killed at any point.
  const std::string witness = paths.state + "/has-journal";
  if (io::exists(witness) && io::size_of(paths.journal()) == 0) {
    return fail(
        ErrorKind::not_stored,
        fmt::format("the journal {} is {}, and this folder has had one; run `berth backup "
                    "--restore FILE`, or delete {} to start afresh",
                    paths.journal(), io::exists(paths.journal()) ? "empty" : "missing", witness));
  }
  // SQLite would create it readable by all, and gives its other files the same mode.
  if (!io::exists(paths.journal())) BERTH_TRY(io::open_for_append(paths.journal()));
  auto journal = journal::Journal::open(
      paths.journal(), io::random_uuid(),
      keeper::list(paths).empty() ? journal::kMaxCheckedBytes : kMaxCheckedBytesWhileAgentsWait);
  if (journal) static_cast<void>(io::open_for_append(witness));
  return journal;
}

Result<> run(const io::Paths& paths) {
  io::become_service();
  keeper::Tree::unmark();
  BERTH_TRY(io::make_folder(paths.keepers()));
  const auto lock = take_lock(paths);
  BERTH_TRY(lock);
  if (!*lock) return {};

  BERTH_TRY(finish_restore(paths));
  io::record_crashes_in(paths.crashes());
  Reserve(paths).make_room(kRoomToStop);
  auto journal = open_journal(paths);
  BERTH_TRY(journal);
  if (journal->has_table("conversations")) BERTH_TRY(unpack_conversations(paths));
  io::Loop loop;
  Daemon daemon(paths, loop, *journal);
  BERTH_TRY(daemon.recover());
  auto listener = bind_socket(paths);
  BERTH_TRY(listener);
  io::append_to_log(
      paths.log(), fmt::format("berthd {} started as process {}", BERTH_VERSION, io::process_id()));
  io::close_stderr();
  BERTH_TRY(daemon.serve(std::move(*listener)));
  io::append_to_log(paths.log(), "berthd stopped");
  return {};
}

int run_restore(const io::Paths& paths, const std::string& backup) {
  const auto replaced = restore(paths, backup);
  fmt::print(replaced ? stdout : stderr, "{}\n", replaced ? *replaced : replaced.error().message);
  return replaced ? 0 : 1;
}

int run_main(const std::vector<std::string>& arguments) {
  const bool restores = arguments.size() == 6 && arguments[4] == "--restore";
  if ((arguments.size() != 4 && !restores) || arguments[0] != "--state" ||
      arguments[2] != "--config") {
    const bool is_help = arguments == std::vector<std::string>{"--help"};
    fmt::print(is_help ? stdout : stderr, "{}", kUsage);
    return is_help ? 0 : 2;
  }
  const io::Paths paths{io::absolute_path(arguments[1]), io::absolute_path(arguments[3])};
  if (restores) return run_restore(paths, io::absolute_path(arguments[5]));
  const Result<> outcome = run(paths);
  if (outcome) return 0;
  io::append_to_log(paths.log(), outcome.error().message);
  static_cast<void>(io::write_all(2, outcome.error().message + "\n"));
  return 1;
}

}  // namespace
}  // namespace berth::daemon

// NOLINTNEXTLINE(bugprone-exception-escape): an abort is the right end, and keepers restart us.
int main(int argc, char** argv) { return berth::daemon::run_main({argv + 1, argv + argc}); }
