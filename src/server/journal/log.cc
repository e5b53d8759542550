#include "journal/log.h"

#include <fmt/format.h>

#include "base/limits.h"

namespace berth::journal {
namespace {

// The disk takes so little about as quickly as a commit, which may have to wait for it.
constexpr std::size_t kStepBytes = 128 * kKiB;
// Past this the writer copies what the next step leaves, so that the log can start afresh.
constexpr std::size_t kFullBytes = 2 * kMiB;
// Past this it waits for no step. Copying holds the loop for up to 5 ms of CPU a MiB.
constexpr std::size_t kMaxBytes = kFullBytes + (4 * kStepBytes);
// Past this the log's file is cut back once it is empty. One that has to grow is slower to sync.
constexpr std::size_t kMaxKeptBytes = 8 * kMiB;

constexpr const char* kCopy = "PRAGMA wal_checkpoint(PASSIVE)";

}  // namespace

Result<std::shared_ptr<Log>> Log::open(const std::string& path, Database& writer) {
  BERTH_TRY(writer.run_script(fmt::format("PRAGMA journal_size_limit = {}", kMaxKeptBytes)));
  const auto page_bytes = writer.integer("PRAGMA page_size");
  BERTH_TRY(page_bytes);
  auto copier = Database::open(path);
  BERTH_TRY(copier);
  // This opens the log's file now, while its name is sure to be the writer's.
  BERTH_TRY(copier->run_script("PRAGMA user_version; PRAGMA synchronous = FULL"));
  const auto log = std::make_shared<Log>(std::move(*copier), *page_bytes);
  writer.after_commits(
      [&log = *log](std::size_t pages) { log.note_commit(pages * log.page_bytes_); });
  return log;
}

void Log::note_commit(std::size_t bytes) {
  if (bytes >= kMaxBytes) finish(kCopy);
  if (phase_ == Phase::copied) {
    phase_ = Phase::growing;
    copied_bytes_ = bytes;
  }
  bytes_ = bytes;
  copied_bytes_ = std::min(copied_bytes_, bytes);
}

Log::Step Log::tend() {
  if (phase_ == Phase::growing && copied_bytes_ >= kFullBytes) finish(kCopy);
  if (phase_ != Phase::growing || bytes_ - copied_bytes_ < kStepBytes) return {};
  phase_ = Phase::due;
  return [log = shared_from_this()] {
    const std::scoped_lock lock(log->mutex_);
    if (log->phase_ != Phase::due) return;
    log->copy(kCopy);
    // SQLite leaves this to the copy that reaches the log's end.
    static_cast<void>(log->copier_.sync_file());
    log->phase_ = Phase::copied;
  };
}

bool Log::trim() { return finish("PRAGMA wal_checkpoint(TRUNCATE)"); }

bool Log::finish(const char* sql) {
  const std::scoped_lock lock(mutex_);
  phase_ = Phase::copied;
  return copy(sql);
}

bool Log::copy(const char* sql) {
  // Waiting for a reader would hold the loop.
  return copier_.without_waiting([&] { return copier_.integer(sql) == 0; });
}

}  // namespace berth::journal
