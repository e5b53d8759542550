#include "journal/format.h"

#include <fmt/format.h>

#include <array>
#include <utility>
#include <vector>

#include "base/limits.h"

namespace berth::journal {
namespace {

// A commit writes whole pages, and most commits are of a few words.
constexpr int kPageBytes = 1024;
// A larger file keeps the size of its pages, since no client would wait for it to be rewritten.
constexpr std::size_t kMaxRepagedBytes = 256 * kMiB;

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
)",
                                                       R"(
  -- An index would write a page of its own for each session in each commit. This table is filled in
  -- batches, up to the seq in the note 'indexed'.
  CREATE TABLE event_index (session INTEGER NOT NULL, seq INTEGER NOT NULL,
                            PRIMARY KEY (session, seq)) WITHOUT ROWID;
  INSERT INTO event_index SELECT session, seq FROM events ORDER BY session, seq;
  INSERT INTO meta SELECT 'indexed', coalesce(max(seq), 0) FROM events;
  DROP INDEX events_by_session;
  -- An event's offset stands for a row of progress, unless that is as new as the event.
  ALTER TABLE events ADD COLUMN offset INTEGER;
  ALTER TABLE progress ADD COLUMN seq INTEGER NOT NULL DEFAULT 0;
  -- A message's state changes more often than its content, which may be megabytes.
  CREATE TABLE contents (session INTEGER NOT NULL, id TEXT NOT NULL, content TEXT NOT NULL,
                         PRIMARY KEY (session, id));
  INSERT INTO contents SELECT session, id, json_extract(body, '$.content') FROM messages;
  UPDATE messages SET body = json_remove(body, '$.content');
  -- A reply that has a session's words names that session, so that they can be erased with it.
  ALTER TABLE receipts ADD COLUMN session INTEGER;
  UPDATE receipts SET session = json_extract(reply, '$.number') WHERE json_valid(reply);
  CREATE INDEX receipts_by_session ON receipts (session) WHERE session IS NOT NULL;
  -- A row for each turn that ran here, which outlives its session. It has no time until it ends.
  CREATE TABLE spending (session INTEGER NOT NULL, turn TEXT NOT NULL, time INTEGER, agent TEXT,
                         account TEXT, usage TEXT, PRIMARY KEY (session, turn)) WITHOUT ROWID;
  INSERT OR IGNORE INTO spending (session, turn) SELECT session, turn FROM events
    WHERE type = 'turn.started' AND iif(json_valid(data), json_extract(data, '$.past'), 0) IS NOT 1;
  UPDATE spending SET time = ended.time, usage = json_extract(data, '$.usage'),
      account = substr(latest, 21),
      agent = (SELECT json_extract(state, '$.session.settings.agent') FROM sessions
               WHERE number = ended.session AND json_valid(state))
    FROM (SELECT *, max(iif(type = 'session.changed',
                            printf('%020d%s', seq, json_extract(data, '$.account')), NULL))
                    OVER (PARTITION BY session ORDER BY seq) AS latest
          FROM events WHERE type IN ('session.changed', 'turn.ended') AND json_valid(data)) AS ended
    WHERE type = 'turn.ended' AND ended.session = spending.session AND ended.turn = spending.turn;
)"};

std::size_t size_of(Database& database) {
  return static_cast<std::size_t>(database.integer("PRAGMA page_count").value_or(0) *
                                  database.integer("PRAGMA page_size").value_or(0));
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
  // A migration reads every event.
  if (size_of(database) <= max_checked_bytes) {
    BERTH_TRY(*format < kFormat ? check_pages(database) : check_all_but_events(database));
  }
  return format;
}

Result<> migrate(Database& database, std::int64_t format, const std::string& new_id) {
  std::string script = "BEGIN IMMEDIATE;";
  for (auto step = static_cast<std::size_t>(format); step < kMigrations.size(); ++step) {
    script += kMigrations.at(step);
  }
  script +=
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};", kApplicationId, kFormat);
  // After a failure, closing the connection takes it all back.
  BERTH_TRY(database.run_script(script));
  BERTH_TRY(database.run("INSERT OR IGNORE INTO meta VALUES ('id', ?)", {new_id}));
  return database.run("COMMIT");
}

}  // namespace

Result<> check_pages(Database& database, const std::string& table) {
  const auto verdict = table.empty()
                           ? database.text("PRAGMA quick_check(1)")
                           : database.text("SELECT * FROM pragma_quick_check(?)", {table});
  BERTH_TRY(verdict);
  if (*verdict != "ok") return database.damaged(verdict->substr(verdict->rfind('\n') + 1));
  return {};
}

Result<> check_all_but_events(Database& database) {
  std::vector<std::string> tables;
  BERTH_TRY(database.each(
      "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'event%'", {},
      [&](Row row) {
        tables.push_back(row.string(0));
        return true;
      }));
  for (const std::string& table : tables) BERTH_TRY(check_pages(database, table));
  return {};
}

Result<> prepare_file(Database& database, const std::string& path, const std::string& new_id,
                      std::size_t max_checked_bytes) {
  const auto format = inspect(database, path, max_checked_bytes);
  BERTH_TRY(format);
  // It makes deleted text leave the disk.
  BERTH_TRY(database.run_script("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"));
  if (*format == 0) {
    BERTH_TRY(database.run_script(
        fmt::format("PRAGMA page_size = {}; PRAGMA auto_vacuum = INCREMENTAL", kPageBytes)));
  } else if (*format < kFormat && database.integer("PRAGMA page_size") != kPageBytes &&
             size_of(database) <= kMaxRepagedBytes) {
    BERTH_TRY(database.run_script(
        fmt::format("PRAGMA journal_mode = DELETE; PRAGMA page_size = {}; VACUUM", kPageBytes)));
  }
  BERTH_TRY(database.run_script("PRAGMA journal_mode = WAL"));
  if (*format < kFormat) return migrate(database, *format, new_id);
  // The last daemon may have died between writing a commit and syncing it. SQLite takes such a
  // commit for good, and a loss of power must not take it back once it has been seen.
  return database.sync_log();
}

}  // namespace berth::journal
