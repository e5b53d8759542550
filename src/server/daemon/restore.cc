#include "daemon/restore.h"

#include <fmt/format.h>

#include <chrono>
#include <set>
#include <thread>

#include "core/state.h"
#include "io/file.h"
#include "io/identity.h"
#include "io/socket.h"
#include "io/system.h"
#include "journal/journal.h"
#include "keeper/folder.h"
#include "keepers/keepers.h"
#include "records/files.h"
#include "search/index.h"
#include "sessions/backup.h"

namespace berth::daemon {
namespace {

using journal::Journal;

constexpr Millis kStopPatience = 30'000;
constexpr std::chrono::milliseconds kStopRetry(20);

std::string restored_path(const io::Paths& paths) { return paths.state + "/restored.db"; }

void remove_database(const std::string& path) {
  for (const char* ending : {"-wal", "-shm", "-journal", ""}) io::remove_file(path + ending);
}

Result<> check_backup(Journal& source, const std::string& backup) {
  if (source.note("id").value_or("").empty() || !source.check_file()) {
    return fail(ErrorKind::invalid,
                fmt::format("{} is damaged, or is no backup of berth's; choose another", backup));
  }
  return {};
}

Result<> copy_backup(const io::Paths& paths, Journal& source, const std::string& draft) {
  remove_database(draft);
  BERTH_TRY(io::open_for_append(draft));
  BERTH_TRY(source.copy_to(draft));
  auto copy = Journal::open(draft, io::random_uuid());
  BERTH_TRY(copy);
  auto present = Journal::open_to_read(paths.journal());
  BERTH_TRY(complete_setups(*copy, present ? &*present : nullptr, io::current_environment()));
  // Its seqs will be used again, so a client must not go on from where it was.
  copy->put_note("id", io::random_uuid());
  BERTH_TRY(copy->commit());
  if (copy->trim()) return {};
  return fail(ErrorKind::not_stored, fmt::format("cannot write {}; free disk space", draft));
}

// The keepers' locks tell even when the journal cannot be read.
Result<> check_none_is_live(const io::Paths& paths) {
  auto journal = Journal::open_to_read(paths.journal());
  std::set<std::string> live;
  for (const std::string& name : keeper::list(paths)) {
    if (!io::is_locked(keeper::Folder(paths, name).lock())) continue;
    const std::string id = name.substr(0, name.find('.'));
    const std::int64_t number = journal ? journal->find(journal::Key::id, id).value_or(0) : 0;
    live.insert(number != 0 ? std::to_string(number) : id);
  }
  const std::vector<std::int64_t> none;
  for (const std::int64_t number : journal ? journal->numbers(false).value_or(none) : none) {
    const Json stored =
        journal->glance(number)
            .and_then([](const auto& rows) { return parse_stored_json(rows.row.state); })
            .value_or(Json());
    const auto loan = decode<core::Loan>(View(stored)["session"]["loan"]);
    if (loan && !loan->identity.empty() && io::identity_of(loan->pid) == loan->identity)
      live.insert(std::to_string(number));
  }
  if (live.empty()) return {};
  return fail(
      ErrorKind::conflict,
      fmt::format("these sessions are live: {}; `berth close` each, or if the daemon cannot "
                  "start, remove {}, which ends their agents",
                  fmt::join(live, ", "), paths.keepers()));
}

Result<io::Fd> take_lock_from_daemon(const io::Paths& paths) {
  const Millis deadline = io::now().steady + kStopPatience;
  while (true) {
    auto lock = io::try_lock(paths.lock());
    if (lock || lock.error().kind != ErrorKind::busy || io::now().steady > deadline) return lock;
    const auto socket = io::connect_to(paths.socket());
    if (socket)
      io::send_some(socket->get(), R"({"jsonrpc":"2.0","id":1,"method":"daemon/stop"})"
                                   "\n");
    std::this_thread::sleep_for(kStopRetry);
  }
}

Result<std::string> replace_journal(const io::Paths& paths, const std::string& draft) {
  const auto lock = take_lock_from_daemon(paths);
  BERTH_TRY(lock);
  // Keepers and followers may start the next one.
  io::remove_file(paths.stopped());
  BERTH_TRY(check_none_is_live(paths));
  BERTH_TRY(records::move_file(draft, restored_path(paths)));
  return finish_restore(paths);
}

}  // namespace

Result<std::string> restore(const io::Paths& paths, const std::string& backup) {
  if (!io::is_file(backup)) return not_found("file", fmt::format("there is no file {}", backup));
  const std::string draft = paths.state + "/restoring.db";
  auto source = Journal::open_to_read(backup);
  if (!source)
    return fail(ErrorKind::invalid, fmt::format("cannot read {}; fix its permissions", backup));
  BERTH_TRY(check_backup(*source, backup));
  BERTH_TRY(check_none_is_live(paths));
  BERTH_TRY(io::make_folder(paths.state));
  const auto only_one = io::try_lock(paths.state + "/restore.lock");
  BERTH_TRY(only_one);
  auto replaced =
      copy_backup(paths, *source, draft).and_then([&] { return replace_journal(paths, draft); });
  remove_database(draft);
  return replaced;
}

Result<std::string> finish_restore(const io::Paths& paths) {
  if (!io::exists(restored_path(paths))) return "";
  std::string kept;
  if (io::exists(paths.journal())) {
    for (int count = 1; kept.empty() || io::exists(kept); ++count)
      kept = fmt::format("{}/replaced-{}.db", paths.state, count);
    // The file itself goes last, so that a repeat chooses the same name for what is left.
    for (const char* ending : {"-wal", "-journal", ""}) {
      if (io::exists(paths.journal() + ending))
        BERTH_TRY(records::move_file(paths.journal() + ending, kept + ending));
    }
  }
  remove_database(paths.journal());
  search::remove_index(paths);
  BERTH_TRY(records::move_file(restored_path(paths), paths.journal()));
  return kept;
}

}  // namespace berth::daemon
