// The journal: one SQLite file that holds everything that berth has promised not to lose.
//
// Constraints. A commit is durable before it returns (WAL, synchronous=FULL), which costs about as
// much for hundreds of rows as for one, so the daemon makes one per pass. Only the daemon opens
// the file, and commits through one connection. Nothing on that one may take time in proportion to
// all of history.
//
// The journal knows rows, not features: state, messages and event data are JSON text that it never
// looks into. Rebuilding state by replaying events was rejected, since start-up would then grow
// with history and every old event would stay a format to interpret.
//
// format.cc has the tables, events.cc reads, indexes and erases the events, and log.cc copies the
// write-ahead log.
#pragma once

#include <boost/describe/enum.hpp>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/time.h"
#include "journal/format.h"
#include "journal/log.h"
#include "journal/recent.h"

namespace berth::journal {

inline constexpr std::size_t kMaxCheckedBytes = 16 * kMiB;
inline constexpr Millis kReceiptLifetime = Millis{30} * 24 * 3600 * 1000;

// What a session is looked up by, and its state.
struct SessionRow {
  std::int64_t number = 0;
  std::string id;
  std::string name;
  std::string conversation;
  bool closed = false;
  std::string state;
};

// The part of a session's row that moves with every pass, kept apart so that it is cheap to write.
struct Progress {
  std::int64_t offset = 0;  // Of the agent's output.
  std::int64_t skipping = 0;
  std::int64_t turn_seq = 0;  // The open items and asks are in the events after this one.

  bool operator==(const Progress&) const = default;
};

struct OutboxRow {
  std::int64_t number = 0;
  std::string bytes;
};

struct MessageRow {
  std::string body;
  std::string content;
};

struct StoredSession {
  SessionRow row;
  Progress progress;
  std::vector<MessageRow> messages;
  std::vector<OutboxRow> outbox;
};

// What a turn used. It outlives its session, so it has nothing that anybody wrote.
struct SpendingRow {
  std::int64_t number = 0;
  std::string_view turn;
  Millis time = 0;
  std::string_view agent;
  std::string_view account;
  std::string_view usage;
  std::string_view session;  // Its id. Only set when read.
};

struct Receipt {
  std::string hash;
  std::string reply;        // Empty while the call is in flight.
  std::int64_t number = 0;  // Of the session whose words the reply has. Only written.
};

BOOST_DEFINE_ENUM_CLASS(Key, number, id, name, conversation)

class Journal {
 public:
  // Creates it, with `new_id` as its id, if there is none.
  static Result<Journal> open(const std::string& path, const std::string& new_id,
                              std::size_t max_checked_bytes = kMaxCheckedBytes);

  // Beside the one that writes, for another thread. It delays no commit.
  static Result<Journal> open_to_read(const std::string& path);
  // These three read the whole file. `path` must be missing or empty.
  Result<> check_file() { return check_pages(database_); }
  Result<> check();  // The text of each event too.
  Result<> copy_to(const std::string& path);
  bool has_table(std::string_view name);

  // For a file that has lost its name. `path` must be empty, and is not synced.
  Result<> copy_pages_to(const std::string& path) { return database_.copy_pages_to(path); }
  // Every commit from now on fails so.
  void refuse_writes(Error error) { refusal_ = std::move(error); }

  const std::string& id() const { return id_; }
  // The seq of the last committed event.
  std::int64_t head() const { return head_; }
  Failure damaged(std::string_view detail) { return database_.damaged(detail); }

  // The number of the session that has this key, or 0. Deleted sessions have none.
  Result<std::int64_t> find(Key key, std::string_view value);
  Result<std::vector<std::int64_t>> numbers(bool closed);
  // The highest that was ever given out.
  Result<std::int64_t> last_number();
  Result<StoredSession> load(std::int64_t number);
  // Without its messages' contents, its progress or its outbox.
  Result<StoredSession> glance(std::int64_t number);
  Result<std::string> setup(std::int64_t number);
  Result<std::optional<Receipt>> receipt(std::string_view op, Millis now);
  // A small text that belongs to no session. Empty if there is none.
  Result<std::string> note(std::string_view key);
  // The first few that start with `prefix`.
  Result<std::vector<std::string>> note_keys(std::string_view prefix, std::size_t max_count);
  // Those of the worktrees of session `number`, or of all with 0, the newest first.
  Result<std::vector<std::pair<std::int64_t, std::string>>> branches(std::int64_t number);
  // Where a session's events are damaged, `on_event` gets one with no type in their place, and then
  // those that can be read.
  Result<> read(const EventRange& range, const OnEvent& on_event);
  // The same, but quicker for the events of the last commit. `on_event` must not write.
  Result<> read_recent(const EventRange& range, const OnEvent& on_event);
  Result<> read_spending(Millis since, const std::function<bool(const SpendingRow&)>& on_row);

  // The first write opens a transaction. A write's failure is reported by `commit`, which then
  // undoes them all.
  void put_session(const SessionRow& row);
  void put_progress(std::int64_t number, const Progress& progress);
  void put_setup(std::int64_t number, std::string_view setup);
  // An empty text removes it.
  void put_note(std::string_view key, std::string_view text);
  // An empty body removes it.
  void put_message(std::int64_t number, std::string_view id, std::string_view body);
  void put_content(std::int64_t number, std::string_view id, std::string_view content);
  void put_write(std::int64_t number, std::int64_t write_number, std::string_view bytes);
  void drop_writes(std::int64_t number, std::int64_t through);
  // Leaves only the number, so that it is never reused. Append an event after it, for the same of
  // seq. `erase_some` has to have removed its events first, or given up.
  void erase_session(std::int64_t number, std::string_view id);
  // Returns its seq.
  std::int64_t append(EventRow event);
  // Only a turn that was begun can be ended, and only one that has ended is read.
  void begin_spending(std::int64_t number, std::string_view turn);
  void end_spending(const SpendingRow& row);
  void put_receipt(std::string_view op, const Receipt& receipt, Millis now);
  // For a call that was in flight. An empty reply removes the receipt.
  void settle_receipt(std::string_view op, const Receipt& receipt);
  // Replaces each reply that has the session's words with what `blank` makes of it.
  void blank_receipts(std::int64_t number,
                      const std::function<std::string(std::string_view)>& blank);
  bool has_writes() const { return transaction_.has_value(); }
  Result<> commit();

  // The rest is upkeep, for between transactions. Each takes a bounded time. Losing one to a crash
  // does no harm, so it is not synced.

  Result<> keep_note(std::string_view key, std::string_view text) {
    return tend([&] { put_note(key, text); });
  }
  // Never the last event, whose seq would be used again.
  Result<> erase_events(std::int64_t number, const std::vector<std::int64_t>& seqs);
  // The oldest few of a session's. False once only its last is left, or damage is in the way.
  Result<bool> erase_some(std::int64_t number);
  // Adds the newest events to the index of sessions, if they are at least so many.
  Result<> index_events(std::int64_t min_count);
  // Likewise once they make a batch, but only a slice of it each time.
  Result<> index_some();
  // Gives the space that was freed back to the disk, and empties the log. False if a reader is in
  // the way.
  bool trim() { return log_->trim(); }
  Log::Step tend_log() { return log_->tend(); }

 private:
  explicit Journal(Database database) : database_(std::move(database)) {}

  Result<> read_sound(const EventRange& range, const OnEvent& on_event);
  Result<std::int64_t> next_seq(const EventRange& range);
  Result<std::int64_t> indexed();
  Result<> list_events();
  Result<> index_slice();
  Result<> tend(const std::function<void()>& writes);
  void write(const char* sql, std::initializer_list<Value> values);

  Database database_;
  std::shared_ptr<Log> log_;  // None if it only reads. It closes first, so that the writer is last.
  std::string id_;
  std::int64_t head_ = 0;
  std::int64_t appended_ = 0;
  Recent recent_;
  std::int64_t indexed_ = -1;  // A connection that only reads has to look each time.
  // By session, the seqs for the next batch, up to `listed_`.
  std::map<std::int64_t, std::vector<std::int64_t>> listing_;
  std::int64_t listed_ = 0;
  std::deque<std::int64_t> batch_;  // The seqs that `index_some` has yet to add.
  std::int64_t batch_end_ = 0;
  std::int64_t sliced_at_ = 0;
  std::set<std::int64_t> scarred_;  // The sessions whose events cannot all be erased.
  std::optional<Result<>> transaction_;
  std::optional<Error> refusal_;
};

}  // namespace berth::journal
