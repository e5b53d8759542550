#include "journal/journal.h"

#include <fmt/format.h>

#include <array>
#include <utility>

namespace berth::journal {
namespace {

constexpr std::int64_t kApplicationId = 0x62727468;  // "brth"

// kMigrations[n] takes format n to n + 1. Once released, none is ever edited.
constexpr std::array<const char*, kFormat> kMigrations{R"(
  CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
  -- A deleted session keeps its row, with no state.
  CREATE TABLE sessions (number INTEGER PRIMARY KEY, id TEXT NOT NULL, name TEXT UNIQUE,
                         conversation TEXT, closed INTEGER NOT NULL, state TEXT);
  CREATE UNIQUE INDEX sessions_by_id ON sessions (id) WHERE state IS NOT NULL;
  CREATE INDEX sessions_by_conversation ON sessions (conversation);
  CREATE INDEX sessions_by_closed ON sessions (closed) WHERE state IS NOT NULL;
  CREATE TABLE progress (session INTEGER PRIMARY KEY, offset INTEGER NOT NULL,
                         skipping INTEGER NOT NULL, turn_seq INTEGER NOT NULL);
  CREATE TABLE setups (session INTEGER PRIMARY KEY, setup TEXT NOT NULL);
  CREATE TABLE messages (session INTEGER NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL,
                         PRIMARY KEY (session, id));
  CREATE TABLE outbox (session INTEGER NOT NULL, number INTEGER NOT NULL, bytes TEXT NOT NULL,
                       PRIMARY KEY (session, number));
  CREATE TABLE events (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, session INTEGER NOT NULL,
                       turn TEXT, subagent TEXT, type TEXT NOT NULL, data TEXT NOT NULL);
  CREATE INDEX events_by_session ON events (session);
  CREATE TABLE receipts (op TEXT PRIMARY KEY, time INTEGER NOT NULL, hash TEXT NOT NULL,
                         reply TEXT);
  CREATE INDEX receipts_by_time ON receipts (time);
)"};

#define BERTH_SELECT_EVENTS                                                \
  "SELECT seq, time, session, id, turn, subagent, type, data FROM events " \
  "CROSS JOIN sessions ON number = session WHERE seq > ?1 AND seq < ?2 "

const char* query_for(const EventRange& range) {
  if (range.number == 0) {
    return range.newest_first ? BERTH_SELECT_EVENTS "AND ?3 = 0 ORDER BY seq DESC"
                              : BERTH_SELECT_EVENTS "AND ?3 = 0 ORDER BY seq";
  }
  return range.newest_first ? BERTH_SELECT_EVENTS "AND session = ?3 ORDER BY seq DESC"
                            : BERTH_SELECT_EVENTS "AND session = ?3 ORDER BY seq";
}

const char* query_for(Key key) {
  switch (key) {
    case Key::number: return "SELECT number FROM sessions WHERE number = ? AND state IS NOT NULL";
    case Key::id: return "SELECT number FROM sessions WHERE id = ? AND state IS NOT NULL";
    case Key::name: return "SELECT number FROM sessions WHERE name = ?";
    case Key::conversation: break;
  }
  return "SELECT number FROM sessions WHERE conversation = ?";
}

Result<> check_pages(Database& database) {
  const auto verdict = database.text("PRAGMA quick_check(1)");
  BERTH_TRY(verdict);
  if (*verdict != "ok") return database.damaged(verdict->substr(verdict->rfind('\n') + 1));
  return {};
}

// The file's format, after checking that it is ours, sound, and not from the future.
Result<std::int64_t> inspect(Database& database, const std::string& path,
                             std::size_t max_checked_bytes) {
  const auto format = database.integer("PRAGMA user_version");
  BERTH_TRY(format);
  if (*format > kFormat) {
    return fail(ErrorKind::unsupported,
                fmt::format("the journal {} has format {}, from a newer berth than this one "
                            "(format {}), and was left untouched; upgrade berth",
                            path, *format, kFormat));
  }
  const auto tables = database.integer("SELECT count(*) FROM sqlite_schema");
  BERTH_TRY(tables);
  if (*tables == 0) return 0;
  if (database.integer("PRAGMA application_id") != kApplicationId || *format < 1) {
    return database.damaged("it is some other SQLite database");
  }
  const std::int64_t bytes = database.integer("PRAGMA page_count").value_or(0) *
                             database.integer("PRAGMA page_size").value_or(0);
  if (std::cmp_less_equal(bytes, max_checked_bytes)) BERTH_TRY(check_pages(database));
  return format;
}

}  // namespace

Result<Journal> Journal::open(const std::string& path, const std::string& new_id,
                              std::size_t max_checked_bytes) {
  auto database = Database::open(path);
  BERTH_TRY(database);
  Journal journal(std::move(*database));
  BERTH_TRY(journal.prepare(path, new_id, max_checked_bytes));
  return journal;
}

Result<Journal> Journal::open_to_read(const std::string& path) {
  return Database::open(path, Database::Access::read).map([](Database database) {
    return Journal(std::move(database));
  });
}

Result<> Journal::check() { return check_pages(database_); }

Result<> Journal::copy_to(const std::string& path) {
  return database_.run("VACUUM INTO ?", {path});
}

Result<> Journal::prepare(const std::string& path, const std::string& new_id,
                          std::size_t max_checked_bytes) {
  const auto format = inspect(database_, path, max_checked_bytes);
  BERTH_TRY(format);
  // auto_vacuum only takes on a new file, and secure_delete makes deleted text leave the disk.
  if (*format == 0) BERTH_TRY(database_.run_script("PRAGMA auto_vacuum = INCREMENTAL"));
  BERTH_TRY(database_.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
      "PRAGMA journal_size_limit = 8388608"));
  if (*format < kFormat) {
    std::string script = "BEGIN IMMEDIATE;";
    for (auto step = static_cast<std::size_t>(*format); step < kMigrations.size(); ++step) {
      script += kMigrations.at(step);
    }
    script += fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", kApplicationId,
                          kFormat);
    transaction_ = database_.run_script(script);
    write("INSERT OR IGNORE INTO meta VALUES ('id', ?)", {new_id});
    BERTH_TRY(commit());
  }
  const auto id = note("id");
  BERTH_TRY(id);
  id_ = *id;
  const auto head = database_.integer("SELECT max(seq) FROM events");
  BERTH_TRY(head);
  head_ = *head;
  // The last daemon may have died between writing a commit and syncing it. SQLite takes such a
  // commit for good, and a loss of power must not take it back once it has been seen.
  if (*format > 0) BERTH_TRY(database_.sync());
  database_.trust();
  return {};
}

Result<std::int64_t> Journal::find(Key key, std::string_view value) {
  return database_.integer(query_for(key), {value});
}

Result<std::vector<std::int64_t>> Journal::numbers(bool closed) {
  std::vector<std::int64_t> found;
  BERTH_TRY(database_.each(
      "SELECT number FROM sessions WHERE closed = ? AND state IS NOT NULL ORDER BY number",
      {closed ? 1 : 0}, [&](Row row) {
        found.push_back(row.integer(0));
        return true;
      }));
  return found;
}

Result<std::int64_t> Journal::last_number() {
  return database_.integer("SELECT max(number) FROM sessions");
}

Result<StoredSession> Journal::load(std::int64_t number) {
  StoredSession stored;
  BERTH_TRY(database_.each(
      "SELECT id, name, conversation, closed, state, offset, skipping, turn_seq FROM sessions "
      "LEFT JOIN progress ON session = number WHERE number = ? AND state IS NOT NULL",
      {number}, [&](Row row) {
        stored.row = {number,        row.string(0),       row.string(1),
                      row.string(2), row.integer(3) != 0, row.string(4)};
        stored.progress = {row.integer(5), row.integer(6), row.integer(7)};
        return false;
      }));
  if (stored.row.number == 0) {
    return not_found("session", fmt::format("there is no session {}", number));
  }
  BERTH_TRY(database_.each("SELECT body FROM messages WHERE session = ?", {number}, [&](Row row) {
    stored.messages.push_back(row.string(0));
    return true;
  }));
  BERTH_TRY(database_.each("SELECT number, bytes FROM outbox WHERE session = ? ORDER BY number",
                           {number}, [&](Row row) {
                             stored.outbox.push_back({row.integer(0), row.string(1)});
                             return true;
                           }));
  return stored;
}

Result<std::string> Journal::setup(std::int64_t number) {
  return database_.text("SELECT setup FROM setups WHERE session = ?", {number});
}

Result<std::string> Journal::note(std::string_view key) {
  return database_.text("SELECT value FROM meta WHERE key = ?", {key});
}

Result<std::vector<std::string>> Journal::note_keys(std::string_view prefix,
                                                    std::size_t max_count) {
  std::vector<std::string> keys;
  BERTH_TRY(
      database_.each("SELECT key FROM meta WHERE key >= ? ORDER BY key", {prefix}, [&](Row row) {
        if (!row.text(0).starts_with(prefix)) return false;
        keys.push_back(row.string(0));
        return keys.size() < max_count;
      }));
  return keys;
}

Result<std::optional<Receipt>> Journal::receipt(std::string_view op, Millis now) {
  std::optional<Receipt> receipt;
  BERTH_TRY(database_.each("SELECT hash, reply FROM receipts WHERE op = ? AND time > ?",
                           {op, now - kReceiptLifetime}, [&](Row row) {
                             receipt = Receipt{row.string(0), row.string(1)};
                             return false;
                           }));
  return receipt;
}

Result<> Journal::read(const EventRange& range,
                       const std::function<bool(const EventRow&)>& on_event) {
  return database_.each(query_for(range), {range.after, range.before, range.number}, [&](Row row) {
    return on_event({row.integer(0), row.integer(1), row.integer(2), row.text(3), row.text(4),
                     row.text(5), row.text(6), row.text(7)});
  });
}

void Journal::put_session(const SessionRow& row) {
  // Setting a column rewrites a page of its index, even if the value is the same.
  write(
      "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
      "ON CONFLICT (number) DO UPDATE SET closed = ?5, state = ?6",
      {row.number, row.id, row.name, row.conversation, row.closed ? 1 : 0, row.state});
  write(
      "UPDATE sessions SET name = ?2, conversation = ?3 "
      "WHERE number = ?1 AND (name IS NOT ?2 OR conversation IS NOT ?3)",
      {row.number, row.name, row.conversation});
}

void Journal::put_progress(std::int64_t number, const Progress& progress) {
  write("REPLACE INTO progress VALUES (?, ?, ?, ?)",
        {number, progress.offset, progress.skipping, progress.turn_seq});
}

void Journal::put_setup(std::int64_t number, std::string_view setup) {
  write("REPLACE INTO setups VALUES (?, ?)", {number, setup});
}

void Journal::put_note(std::string_view key, std::string_view text) {
  if (text.empty()) return write("DELETE FROM meta WHERE key = ?", {key});
  write("REPLACE INTO meta VALUES (?, ?)", {key, text});
}

void Journal::put_message(std::int64_t number, std::string_view id, std::string_view body) {
  if (body.empty()) {
    write("DELETE FROM messages WHERE session = ? AND id = ?", {number, id});
  } else {
    write("REPLACE INTO messages VALUES (?, ?, ?)", {number, id, body});
  }
}

void Journal::put_write(std::int64_t number, std::int64_t write_number, std::string_view bytes) {
  write("INSERT INTO outbox VALUES (?, ?, ?)", {number, write_number, bytes});
}

void Journal::drop_writes(std::int64_t number, std::int64_t through) {
  write("DELETE FROM outbox WHERE session = ? AND number <= ?", {number, through});
}

void Journal::erase_session(std::int64_t number, std::string_view id) {
  write("REPLACE INTO sessions VALUES (?, ?, NULL, NULL, 1, NULL)", {number, id});
  for (const char* sql :
       {"DELETE FROM progress WHERE session = ?", "DELETE FROM setups WHERE session = ?",
        "DELETE FROM messages WHERE session = ?", "DELETE FROM outbox WHERE session = ?",
        "DELETE FROM events WHERE session = ?"}) {
    write(sql, {number});
  }
  write("PRAGMA incremental_vacuum", {});
}

void Journal::erase_events(const std::vector<std::int64_t>& seqs) {
  for (const std::int64_t seq : seqs) write("DELETE FROM events WHERE seq = ?", {seq});
  write("PRAGMA incremental_vacuum", {});
}

std::int64_t Journal::append(const EventRow& event) {
  const std::int64_t seq = head_ + ++appended_;
  write("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
        {seq, event.time, event.number, event.turn, event.subagent, event.type, event.data});
  return seq;
}

void Journal::put_receipt(std::string_view op, const Receipt& receipt, Millis now) {
  write("REPLACE INTO receipts VALUES (?, ?, ?, ?)", {op, now, receipt.hash, receipt.reply});
  // Each new one clears a few expired ones, so no timer has to.
  write("DELETE FROM receipts WHERE rowid IN (SELECT rowid FROM receipts WHERE time <= ? LIMIT 8)",
        {now - kReceiptLifetime});
}

void Journal::settle_receipt(std::string_view op, std::string_view reply) {
  if (reply.empty()) {
    write("DELETE FROM receipts WHERE op = ?", {op});
  } else {
    write("UPDATE receipts SET reply = ? WHERE op = ?", {reply, op});
  }
}

void Journal::write(const char* sql, std::initializer_list<Value> values) {
  if (!transaction_) {
    const auto& damage = database_.damage();
    transaction_ = damage ? fail(*damage) : database_.run("BEGIN IMMEDIATE");
  }
  if (*transaction_) transaction_ = database_.run(sql, values);
}

Result<> Journal::commit() {
  if (!transaction_) return {};
  Result<> outcome = *transaction_ ? database_.run("COMMIT") : *transaction_;
  if (outcome) {
    head_ += appended_;
  } else {
    // This fails only where SQLite has rolled back by itself.
    static_cast<void>(database_.run("ROLLBACK"));
  }
  transaction_.reset();
  appended_ = 0;
  return outcome;
}

void Journal::trim() { static_cast<void>(database_.run("PRAGMA wal_checkpoint(TRUNCATE)")); }

}  // namespace berth::journal
