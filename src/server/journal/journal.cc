#include "journal/journal.h"

#include <fmt/format.h>

#include <utility>

namespace berth::journal {
namespace {

constexpr std::int64_t kMaxUnindexedAtOpen = 64;

const char* query_for(Key key) {
  switch (key) {
    case Key::number: return "SELECT number FROM sessions WHERE number = ? AND state IS NOT NULL";
    case Key::id: return "SELECT number FROM sessions WHERE id = ? AND state IS NOT NULL";
    case Key::name: return "SELECT number FROM sessions WHERE name = ?";
    case Key::conversation: break;
  }
  return "SELECT number FROM sessions WHERE conversation = ?";
}

}  // namespace

Result<Journal> Journal::open(const std::string& path, const std::string& new_id,
                              std::size_t max_checked_bytes) {
  auto database = Database::open(path);
  BERTH_TRY(database);
  BERTH_TRY(prepare_file(*database, path, new_id, max_checked_bytes));
  database->trust();
  Journal journal(std::move(*database));
  BERTH_TRY(Log::open(path, journal.database_).map([&](std::shared_ptr<Log> log) {
    journal.log_ = std::move(log);
  }));
  BERTH_TRY(journal.note("id").map([&](std::string id) { journal.id_ = std::move(id); }));
  BERTH_TRY(
      journal.indexed().map([&](std::int64_t seq) { journal.indexed_ = journal.listed_ = seq; }));
  BERTH_TRY(journal.database_.integer("SELECT max(seq) FROM events").map([&](std::int64_t seq) {
    journal.head_ = seq;
  }));
  // Each session that is loaded would otherwise look through all the newest events.
  static_cast<void>(journal.index_events(kMaxUnindexedAtOpen));
  return journal;
}

Result<Journal> Journal::open_to_read(const std::string& path) {
  return Database::open(path, Database::Access::read).map([](Database database) {
    return Journal(std::move(database));
  });
}

Result<> Journal::check() {
  if (const Result<> sound = check_file(); !sound) {
    if (sound.error().what != kDamage || !check_all_but_events(database_)) return sound;
    return fail(ErrorKind::not_stored,
                "some events are damaged, and logs show a notice in their place; to be rid of the "
                "damage, make a `berth backup` and restore it");
  }
  Result<> verdict;
  BERTH_TRY(database_.each(
      "SELECT seq, session FROM events WHERE NOT json_valid(data)", {}, [&](Row row) {
        verdict = fail(ErrorKind::not_stored,
                       fmt::format("event {0} of session {1} is damaged, and its log shows a "
                                   "notice in its place; restore a backup, or run `berth rm {1}`",
                                   row.integer(0), row.integer(1)));
        return false;
      }));
  return verdict;
}

Result<> Journal::copy_to(const std::string& path) {
  return database_.run("VACUUM INTO ?", {path});
}

bool Journal::has_table(std::string_view name) {
  return database_.integer("SELECT count(*) FROM sqlite_schema WHERE name = ?", {name}) == 1;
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

Result<StoredSession> Journal::glance(std::int64_t number) {
  StoredSession stored;
  BERTH_TRY(
      database_.each("SELECT id, name, conversation, closed, state FROM sessions WHERE number = ? "
                     "AND state IS NOT NULL",
                     {number}, [&](Row row) {
                       stored.row = {number,        row.string(0),       row.string(1),
                                     row.string(2), row.integer(3) != 0, row.string(4)};
                       return false;
                     }));
  if (stored.row.number == 0) {
    return not_found("session", fmt::format("there is no session {}", number));
  }
  BERTH_TRY(database_.each("SELECT body FROM messages WHERE session = ? ORDER BY id", {number},
                           [&](Row row) {
                             stored.messages.push_back({row.string(0)});
                             return true;
                           }));
  return stored;
}

Result<StoredSession> Journal::load(std::int64_t number) {
  auto glanced = glance(number);
  BERTH_TRY(glanced);
  StoredSession stored = std::move(*glanced);
  auto message = stored.messages.begin();
  BERTH_TRY(
      database_.each("SELECT content FROM messages LEFT JOIN contents USING (session, id) WHERE "
                     "session = ? ORDER BY id",
                     {number}, [&](Row row) {
                       (message++)->content = row.text(0);
                       return message != stored.messages.end();
                     }));
  std::int64_t written_at = 0;
  BERTH_TRY(database_.each("SELECT offset, skipping, turn_seq, seq FROM progress WHERE session = ?",
                           {number}, [&](Row row) {
                             stored.progress = {row.integer(0), row.integer(1), row.integer(2)};
                             written_at = row.integer(3);
                             return false;
                           }));
  std::int64_t last = 0;
  if (!stored.row.closed) {
    BERTH_TRY(read({.number = number, .after = written_at, .newest_first = true},
                   [&](const EventRow& event) {
                     last = event.type.empty() ? 0 : event.seq;
                     return false;
                   }));
  }
  const auto offset =
      last == 0 ? 0 : database_.integer("SELECT offset FROM events WHERE seq = ?", {last});
  BERTH_TRY(offset);
  if (*offset > 0) stored.progress.offset = *offset;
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

Result<std::vector<std::pair<std::int64_t, std::string>>> Journal::branches(std::int64_t number) {
  std::vector<std::pair<std::int64_t, std::string>> all;
  BERTH_TRY(
      database_.each("SELECT number, json_extract(state, '$.session.worktree.branch') AS branch "
                     "FROM sessions WHERE ?1 IN (0, number) AND instr(state, '\"worktree\":{') AND "
                     "json_valid(state) AND branch IS NOT NULL ORDER BY number DESC",
                     {number}, [&](Row row) {
                       all.emplace_back(row.integer(0), row.text(1));
                       return true;
                     }));
  return all;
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
  write("REPLACE INTO progress VALUES (?, ?, ?, ?, ?)",
        {number, progress.offset, progress.skipping, progress.turn_seq, head_ + appended_});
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
    write("DELETE FROM contents WHERE session = ? AND id = ?", {number, id});
  } else {
    write("REPLACE INTO messages VALUES (?, ?, ?)", {number, id, body});
  }
}

void Journal::put_content(std::int64_t number, std::string_view id, std::string_view content) {
  write("REPLACE INTO contents VALUES (?, ?, ?)", {number, id, content});
}

void Journal::put_write(std::int64_t number, std::int64_t write_number, std::string_view bytes) {
  write("INSERT INTO outbox VALUES (?, ?, ?)", {number, write_number, bytes});
}

void Journal::drop_writes(std::int64_t number, std::int64_t through) {
  write("DELETE FROM outbox WHERE session = ? AND number <= ?", {number, through});
}

void Journal::erase_session(std::int64_t number, std::string_view id) {
  write("REPLACE INTO sessions VALUES (?, ?, NULL, NULL, ?, NULL)",
        {number, id, head_ + appended_ + 1});
  for (const char* sql :
       {"DELETE FROM progress WHERE session = ?", "DELETE FROM setups WHERE session = ?",
        "DELETE FROM messages WHERE session = ?", "DELETE FROM outbox WHERE session = ?",
        "DELETE FROM contents WHERE session = ?"}) {
    write(sql, {number});
  }
  // What damage leaves is never read again.
  if (!scarred_.contains(number)) {
    write("DELETE FROM events WHERE seq IN (SELECT seq FROM event_index WHERE session = ?)",
          {number});
    write("DELETE FROM events WHERE seq > ? AND session = ?", {indexed_, number});
  }
  write("DELETE FROM event_index WHERE session = ?", {number});
}

std::int64_t Journal::append(EventRow event) {
  event.seq = head_ + ++appended_;
  write("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0))",
        {event.seq, event.time, event.number, event.turn, event.subagent, event.type, event.data,
         event.offset});
  recent_.add(event);
  return event.seq;
}

void Journal::begin_spending(std::int64_t number, std::string_view turn) {
  write("INSERT OR IGNORE INTO spending (session, turn) VALUES (?, ?)", {number, turn});
}

void Journal::end_spending(const SpendingRow& row) {
  write(
      "UPDATE spending SET time = ?, agent = ?, account = ?, usage = ? WHERE session = ? AND turn "
      "= ?",
      {row.time, row.agent, row.account, row.usage, row.number, row.turn});
}

Result<> Journal::read_spending(Millis since,
                                const std::function<bool(const SpendingRow&)>& on_row) {
  return database_.each(
      "SELECT session, turn, time, agent, account, usage, id FROM spending "
      "CROSS JOIN sessions ON number = session WHERE time >= ?",
      {since}, [&](Row row) {
        return on_row({row.integer(0), row.text(1), row.integer(2), row.text(3), row.text(4),
                       row.text(5), row.text(6)});
      });
}

void Journal::put_receipt(std::string_view op, const Receipt& receipt, Millis now) {
  write("REPLACE INTO receipts VALUES (?, ?, ?, ?, nullif(?, 0))",
        {op, now, receipt.hash, receipt.reply, receipt.number});
  // Each new one clears a few expired ones, so no timer has to.
  write("DELETE FROM receipts WHERE rowid IN (SELECT rowid FROM receipts WHERE time <= ? LIMIT 8)",
        {now - kReceiptLifetime});
}

void Journal::settle_receipt(std::string_view op, const Receipt& receipt) {
  if (receipt.reply.empty()) return write("DELETE FROM receipts WHERE op = ?", {op});
  write("UPDATE receipts SET reply = ?, session = nullif(?, 0) WHERE op = ?",
        {receipt.reply, receipt.number, op});
}

void Journal::blank_receipts(std::int64_t number,
                             const std::function<std::string(std::string_view)>& blank) {
  std::vector<std::pair<std::string, std::string>> replies;
  const Result<> found =
      database_.each("SELECT op, reply FROM receipts WHERE session = ?", {number}, [&](Row row) {
        replies.emplace_back(row.string(0), blank(row.text(1)));
        return true;
      });
  for (const auto& [op, reply] : replies) settle_receipt(op, {.reply = reply});
  if (!found) transaction_ = found;
}

void Journal::write(const char* sql, std::initializer_list<Value> values) {
  if (!transaction_) {
    recent_.clear();
    const auto& obstacle = refusal_ ? refusal_ : database_.damage();
    transaction_ = obstacle ? fail(*obstacle) : database_.run("BEGIN IMMEDIATE");
  }
  if (*transaction_) transaction_ = database_.run(sql, values);
}

Result<> Journal::commit() {
  if (!transaction_) return {};
  Result<> outcome = *transaction_ ? database_.run("COMMIT") : *transaction_;
  if (outcome) {
    head_ += appended_;
  } else {
    recent_.clear();
    // This fails only where SQLite has rolled back by itself.
    static_cast<void>(database_.run("ROLLBACK"));
  }
  transaction_.reset();
  appended_ = 0;
  return outcome;
}

}  // namespace berth::journal
