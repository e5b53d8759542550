#include "search/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "api/events.h"
#include "base/text.h"
#include "io/file.h"
#include "search/words.h"

namespace berth::search {
namespace {

using journal::Database;
using journal::EventRow;
using journal::Journal;
using journal::Row;

constexpr std::int64_t kIndexFormat = 1;
constexpr std::int64_t kBlockSeqs = 65'536;
// What one transaction takes in.
constexpr std::size_t kMaxBatchEvents = 16'384;
constexpr std::size_t kMaxBatchBytes = 8 * kMiB;
constexpr std::size_t kGramBytes = 3;
// More would hardly narrow a search.
constexpr std::size_t kMaxQueryGrams = 48;
// Each waits a moment for the searches that are under way.
constexpr int kMaxCheckpointTries = 50;

constexpr const char* kIndexTables = R"(
  PRAGMA auto_vacuum = FULL;
  PRAGMA journal_mode = WAL;
  BEGIN;
  -- The journal's id, and its last event when the index was updated.
  CREATE TABLE source (journal TEXT, seq INTEGER, time INTEGER);
  -- The table grams_N has the events after seq N * 65536, up to `through`.
  CREATE TABLE blocks (block INTEGER PRIMARY KEY, through INTEGER);
  PRAGMA user_version = {};
  COMMIT;)";

std::string index_path(const io::Paths& paths) { return paths.state + "/search.db"; }

std::int64_t block_of(std::int64_t seq) { return (seq - 1) / kBlockSeqs; }

std::string session_token(std::int64_t number) { return fmt::format("s{}", number); }

void append_gram(std::string& tokens, std::string_view gram) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  tokens += ' ';
  for (const unsigned char byte : gram) {
    tokens += kDigits[byte >> 4];
    tokens += kDigits[byte & 15];
  }
}

class Tokenizer {
 public:
  // Each gram of the text, once.
  std::string tokens_of(std::string_view text) {
    std::string tokens;
    for (std::size_t at = 0; at < text.size(); ++at) {
      std::uint32_t code = 1;  // The leading bit tells the lengths apart.
      for (std::size_t size = 1; size <= kGramBytes && at + size <= text.size(); ++size) {
        const auto byte = static_cast<unsigned char>(text[at + size - 1]);
        if (byte == ' ' || byte == '\n') break;
        code = code << 8 | byte;
        if (is_seen_[code]) continue;
        is_seen_[code] = true;
        seen_.push_back(code);
        append_gram(tokens, text.substr(at, size));
      }
    }
    for (const std::uint32_t code : seen_) is_seen_[code] = false;
    seen_.clear();
    return tokens;
  }

 private:
  std::vector<bool> is_seen_ = std::vector<bool>(std::size_t{2} << (8 * kGramBytes));
  std::vector<std::uint32_t> seen_;
};

// It has only hex digits of what the user typed.
std::string query_of(std::int64_t number, const std::vector<std::string>& words) {
  std::set<std::string_view> grams;
  for (const std::string_view word : words) {
    const std::size_t size = std::min(word.size(), kGramBytes);
    for (std::size_t at = 0; at + size <= word.size() && grams.size() < kMaxQueryGrams; ++at)
      grams.insert(word.substr(at, size));
  }
  std::string query = number == 0 ? "" : session_token(number);
  for (const std::string_view gram : grams) append_gram(query, gram);
  return query;
}

// A seq and its time, which are 0 if the range has no event.
Result<std::pair<std::int64_t, Millis>> first_in(Journal& journal,
                                                 const journal::EventRange& range) {
  std::pair<std::int64_t, Millis> first;
  BERTH_TRY(journal.read(range, [&](const EventRow& event) {
    first = {event.seq, event.time};
    return false;
  }));
  return first;
}

class Index {
 public:
  // It fails as damaged if it was made from another journal. A reader sees one state of it.
  static Result<Index> open(const io::Paths& paths, Journal& journal, Database::Access access) {
    auto database = Database::open(index_path(paths), access);
    BERTH_TRY(database);
    Index index(std::move(*database));
    BERTH_TRY(access == Database::Access::read ? index.database_.run("BEGIN") : index.prepare());
    BERTH_TRY(index.check_source(journal));
    BERTH_TRY(index.database_.each("SELECT block, through FROM blocks", {}, [&](Row row) {
      index.blocks_[row.integer(0)] = row.integer(1);
      return true;
    }));
    return index;
  }

  // The seq up to which it knows the block.
  std::int64_t through(std::int64_t block) const {
    const auto found = blocks_.find(block);
    return found != blocks_.end() ? found->second : block * kBlockSeqs;
  }

  // Newest first.
  Result<> match(std::int64_t block, const std::string& query,
                 const std::function<bool(std::int64_t seq)>& on_seq) {
    if (!blocks_.contains(block)) return {};
    return database_.each(
        sql("SELECT rowid FROM grams_{0} WHERE grams_{0} MATCH ? ORDER BY rowid DESC", block),
        {query}, [&](Row row) { return on_seq(row.integer(0)); });
  }

  // The newest blocks come first, since a deletion in them makes holes in the older ones.
  Result<> update(Journal& journal, const std::stop_token& stop) {
    const auto last = first_in(journal, {.newest_first = true});
    BERTH_TRY(last);
    const auto id = journal.note("id");
    BERTH_TRY(id);
    BERTH_TRY(database_.run("REPLACE INTO source (rowid, journal, seq, time) VALUES (1, ?, ?, ?)",
                            {*id, last->first, last->second}));
    Tokenizer tokenizer;
    for (std::int64_t block = block_of(last->first); block >= 0 && !stop.stop_requested();) {
      const std::int64_t end = std::min(last->first, (block + 1) * kBlockSeqs);
      if (through(block) >= end) {
        --block;
      } else {
        BERTH_TRY(add_batch(journal, tokenizer, block, end));
      }
    }
    // The log has the pages of what was dropped.
    for (int tries = 0; tries < kMaxCheckpointTries && !stop.stop_requested(); ++tries) {
      if (database_.integer("PRAGMA wal_checkpoint(TRUNCATE)") == 0) break;
    }
    return {};
  }

 private:
  explicit Index(Database database) : database_(std::move(database)) {}

  // The database knows a statement by its address.
  const char* sql(fmt::format_string<std::int64_t&> pattern, std::int64_t block) {
    return statements_.insert(fmt::format(pattern, block)).first->c_str();
  }

  Result<> prepare() {
    database_.trust();
    BERTH_TRY(database_.run_script("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"));
    const auto tables = database_.integer("SELECT count(*) FROM sqlite_schema");
    BERTH_TRY(tables);
    if (*tables > 0) return {};
    return database_.run_script(fmt::format(fmt::runtime(kIndexTables), kIndexFormat));
  }

  Result<> check_source(Journal& journal) {
    const auto format = database_.integer("PRAGMA user_version");
    BERTH_TRY(format);
    // The writer has only just made the file.
    if (*format == 0 && database_.integer("SELECT count(*) FROM sqlite_schema") == 0)
      return fail(ErrorKind::busy, "the search index is being built");
    bool fits = *format == kIndexFormat;
    if (fits) {
      BERTH_TRY(database_.each("SELECT journal, seq, time FROM source", {}, [&](Row row) {
        // That event may have been erased since, but never the journal's last.
        const auto next = first_in(journal, {.after = row.integer(1) - 1});
        fits = journal.note("id") == row.string(0) && next && next->first != 0 &&
               (next->first > row.integer(1) || next->second == row.integer(2));
        return false;
      }));
    }
    return fits ? Result<>() : database_.damaged("it is the index of another journal");
  }

  Result<> add_batch(Journal& journal, Tokenizer& tokenizer, std::int64_t block, std::int64_t end) {
    BERTH_TRY(database_.run("BEGIN IMMEDIATE"));
    BERTH_TRY(
        database_.run(sql("CREATE VIRTUAL TABLE IF NOT EXISTS grams_{} USING fts5 (tokens, "
                          "content = '', detail = none, columnsize = 0, tokenize = ascii)",
                          block)));
    const char* const insert = sql("INSERT INTO grams_{} (rowid, tokens) VALUES (?, ?)", block);
    std::vector<std::int64_t> deleted;
    std::int64_t reached = end;
    std::size_t count = 0;
    std::size_t bytes = 0;
    Result<> added;
    BERTH_TRY(journal.read({.after = through(block), .before = end + 1}, [&](const EventRow& row) {
      if (row.type == api::events::SessionDeleted::kType) deleted.push_back(row.number);
      if (const auto words = words_of(row); words && !words->text.empty()) {
        added = database_.run(insert, {row.seq, session_token(row.number) +
                                                    tokenizer.tokens_of(fold_case(words->text))});
      }
      bytes += row.data.size();
      if (++count < kMaxBatchEvents && bytes < kMaxBatchBytes) return added.has_value();
      reached = row.seq;
      return false;
    }));
    BERTH_TRY(added);
    blocks_[block] = reached;
    BERTH_TRY(database_.run("REPLACE INTO blocks VALUES (?, ?)", {block, reached}));
    if (reached == (block + 1) * kBlockSeqs)
      BERTH_TRY(database_.run(sql("INSERT INTO grams_{0} (grams_{0}) VALUES ('optimize')", block)));
    for (const std::int64_t number : deleted) BERTH_TRY(drop_blocks_of(number));
    return database_.run("COMMIT");
  }

  Result<> drop_blocks_of(std::int64_t number) {
    for (const auto& known : std::map(blocks_)) {
      const std::int64_t block = known.first;
      bool has_it = false;
      BERTH_TRY(match(block, session_token(number), [&](std::int64_t) {
        has_it = true;
        return false;
      }));
      if (!has_it) continue;
      BERTH_TRY(database_.run(sql("DROP TABLE grams_{}", block)));
      BERTH_TRY(database_.run("DELETE FROM blocks WHERE block = ?", {block}));
      blocks_.erase(block);
    }
    return {};
  }

  std::set<std::string> statements_;
  Database database_;
  std::map<std::int64_t, std::int64_t> blocks_;
};

Result<> try_update(const io::Paths& paths, Journal& journal, const std::stop_token& stop) {
  if (!io::exists(index_path(paths))) {
    remove_index(paths);
    // SQLite would create it readable by all.
    BERTH_TRY(io::open_for_append(index_path(paths)));
  }
  auto index = Index::open(paths, journal, Database::Access::write);
  BERTH_TRY(index);
  return index->update(journal, stop);
}

}  // namespace

void remove_index(const io::Paths& paths) {
  for (const char* ending : {"", "-wal", "-shm"}) io::remove_file(index_path(paths) + ending);
}

Result<> update_index(const io::Paths& paths, const std::stop_token& stop) {
  auto journal = Journal::open_to_read(paths.journal());
  BERTH_TRY(journal);
  if (try_update(paths, *journal, stop)) return {};
  // Whatever is wrong with it, it must not keep a deleted session.
  remove_index(paths);
  return try_update(paths, *journal, stop);
}

Result<> each_candidate(const io::Paths& paths, Journal& journal, std::int64_t number,
                        const std::vector<std::string>& words, const journal::OnEvent& on_event) {
  auto index = Index::open(paths, journal, Database::Access::read);
  const auto last = first_in(journal, {.newest_first = true});
  BERTH_TRY(last);
  const std::string query = query_of(number, words);
  std::int64_t before = last->first + 1;  // All from here on is done.
  bool wants_more = true;
  Result<> read;
  const auto scan = [&](std::int64_t session, std::int64_t after) {
    read = journal.read({session, after, before, true},
                        [&](const EventRow& event) { return wants_more = on_event(event); });
    before = after + 1;
    return read && wants_more;
  };
  for (std::int64_t block = block_of(last->first); index && block >= 0; --block) {
    if (!scan(number, index->through(block))) return read;
    const Result<> matched = index->match(block, query, [&](std::int64_t seq) {
      before = seq + 1;
      return scan(0, seq - 1);
    });
    if (!read || !wants_more) return read;
    if (matched) {
      before = (block * kBlockSeqs) + 1;
    } else {
      index = fail(matched.error());
    }
  }
  if (index) return {};
  // The next update then builds it anew.
  if (index.error().what == journal::kDamage) io::remove_file(index_path(paths));
  scan(number, 0);
  return read;
}

}  // namespace berth::search
