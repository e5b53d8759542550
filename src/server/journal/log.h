// Copies SQLite's write-ahead log into the journal's file.
//
// Left to SQLite, the commit that fills the log copies all of it, and every session waits for
// milliseconds. Here another thread copies it in small steps, and the writer only the last few
// pages.
//
// Before 3.51.3, SQLite can lose commits if a copy begins on a log that is already all copied,
// while the writer starts it afresh (sqlite.org/wal.html#walresetbug). So a step is due only after
// commits that no copy can have seen, and any other copy cancels it.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "journal/database.h"

namespace berth::journal {

// All but a step is for the thread that writes.
class Log : public std::enable_shared_from_this<Log> {
 public:
  // For any thread, at any time. One that fails or never runs only leaves more for later.
  using Step = std::function<void()>;

  // `writer` must make no commit once the log is gone.
  static Result<std::shared_ptr<Log>> open(const std::string& path, Database& writer);
  Log(Database copier, std::int64_t page_bytes)
      : copier_(std::move(copier)), page_bytes_(static_cast<std::size_t>(page_bytes)) {}

  // For between commits. Returns a step if one is due.
  Step tend();
  // Copies all of it, and cuts its file to nothing. False if a reader is in the way.
  bool trim();

 private:
  enum class Phase : std::uint8_t { growing, due, copied };

  void note_commit(std::size_t bytes);
  // On the thread that writes. False if a reader is in the way.
  bool finish(const char* sql);
  bool copy(const char* sql);

  std::mutex mutex_;  // Held for each copy.
  Database copier_;
  std::size_t page_bytes_;
  std::atomic<Phase> phase_ = Phase::copied;
  std::size_t bytes_ = 0;
  std::size_t copied_bytes_ = 0;  // No copy has gone further.
};

}  // namespace berth::journal
