// Reading, indexing and erasing events. A session's events are found through event_index up to the
// seq `indexed`, and after that by looking through the few newest ones.
#include <algorithm>

#include "base/text.h"
#include "journal/journal.h"

namespace berth::journal {
namespace {

// What one call of `erase_some` removes at most.
constexpr std::size_t kMaxErasedEvents = 512;
constexpr std::size_t kMaxErasedBytes = 512 * kKiB;

// A batch writes one page for each session in it.
constexpr std::int64_t kIndexBatch = 4096;
// Listing a whole batch at once would hold the loop for as long as several commits.
constexpr std::int64_t kEventsBetweenListings = 128;
// A slice has a third more events than have come since the last. So it is small beside the commits
// before it, and a batch is done before the next is due.
constexpr std::int64_t kEventsBetweenSlices = 6;
// Past this the slices have not kept up, and all are indexed at once.
constexpr std::int64_t kMaxUnindexedEvents = 2 * kIndexBatch;

// A deleted session has in `closed` the seq of the one event that counts. Damage may leave others.
#define BERTH_COLUMNS "SELECT seq, time, events.session, id, turn, subagent, type, data FROM "
#define BERTH_WHERE                                                              \
  " CROSS JOIN sessions ON number = events.session WHERE seq > ?1 AND seq < ?2 " \
  "AND (state IS NOT NULL OR seq >= closed) AND "
#define BERTH_SCAN BERTH_COLUMNS "events" BERTH_WHERE "?3 IN (0, events.session) ORDER BY seq"
#define BERTH_LOOK_UP                                                   \
  BERTH_COLUMNS "event_index CROSS JOIN events USING (seq)" BERTH_WHERE \
                "event_index.session = ?3 ORDER BY seq"

EventRow event_in(Row row) {
  return {row.integer(0), row.integer(1), row.integer(2), row.text(3),
          row.text(4),    row.text(5),    row.text(6),    row.text(7)};
}

void pass(EventRange& range, std::int64_t seq) {
  (range.newest_first ? range.before : range.after) = seq;
}

}  // namespace

Result<std::int64_t> Journal::indexed() {
  if (indexed_ >= 0) return indexed_;
  return note("indexed").map([](const std::string& seq) { return to_integer(seq).value_or(0); });
}

Result<> Journal::read_sound(const EventRange& range, const OnEvent& on_event) {
  const auto edge = range.number == 0 ? 0 : indexed();
  BERTH_TRY(edge);
  bool wants_more = true;
  const auto give = [&](const char* sql, std::int64_t after, std::int64_t before) -> Result<> {
    if (!wants_more || before - 1 <= after) return {};
    return database_.each(sql, {after, before, range.number},
                          [&](Row row) { return wants_more = on_event(event_in(row)); });
  };
  const std::int64_t older_before = std::min(range.before, *edge + 1);
  const std::int64_t newer_after = std::max(range.after, *edge);
  if (range.newest_first) {
    BERTH_TRY(give(BERTH_SCAN " DESC", newer_after, range.before));
    return give(BERTH_LOOK_UP " DESC", range.after, older_before);
  }
  BERTH_TRY(give(BERTH_LOOK_UP, range.after, older_before));
  return give(BERTH_SCAN, newer_after, range.before);
}

// Of the first event in the range that may be the session's, or 0. It reads only the index.
Result<std::int64_t> Journal::next_seq(const EventRange& range) {
  const auto edge = range.number == 0 ? 0 : indexed();
  BERTH_TRY(edge);
  const auto last = database_.integer("SELECT max(seq) FROM events");
  BERTH_TRY(last);
  const std::int64_t before = std::min(range.before, *last + 1);
  const std::int64_t newer = range.newest_first ? before - 1 : std::max(range.after, *edge) + 1;
  const bool has_newer = newer > std::max(range.after, *edge) && newer < before;
  if (has_newer && range.newest_first) return newer;
  const auto older = database_.integer(
      range.newest_first
          ? "SELECT max(seq) FROM event_index WHERE session = ? AND seq > ? AND seq < ?"
          : "SELECT min(seq) FROM event_index WHERE session = ? AND seq > ? AND seq < ?",
      {range.number, range.after, before});
  return older == 0 && has_newer ? newer : older;
}

Result<> Journal::read(const EventRange& range, const OnEvent& on_event) {
  EventRange rest = range;
  EventRow last{.number = range.number};
  bool is_in_gap = false;
  while (true) {
    Result<> outcome = read_sound(rest, [&](const EventRow& event) {
      pass(rest, event.seq);
      last.time = event.time;
      is_in_gap = false;
      return on_event(event);
    });
    if (outcome || outcome.error().what != kDamage) return outcome;
    database_.forget_damage();
    const auto seq = next_seq(rest);
    BERTH_TRY(seq);
    if (*seq == 0) return {};
    pass(rest, last.seq = *seq);
    if (range.number == 0 || std::exchange(is_in_gap, true)) continue;
    const auto id = database_.text("SELECT id FROM sessions WHERE number = ?", {range.number});
    BERTH_TRY(id);
    last.session = *id;
    if (!on_event(last)) return {};
  }
}

Result<> Journal::read_recent(const EventRange& range, const OnEvent& on_event) {
  if (transaction_ || !recent_.covers(range)) return read(range, on_event);
  recent_.read(range, on_event);
  return {};
}

Result<> Journal::tend(const std::function<void()>& writes) {
  const bool is_unsynced = database_.run_script("PRAGMA synchronous = NORMAL").has_value();
  const bool was_damaged = database_.damage().has_value();
  writes();
  Result<> committed = commit();
  if (!was_damaged) database_.forget_damage();
  if (!is_unsynced) return committed;
  // No later commit may go unsynced.
  if (Result<> synced = database_.run_script("PRAGMA synchronous = FULL"); !synced)
    transaction_ = synced;
  return committed;
}

Result<> Journal::erase_events(std::int64_t number, const std::vector<std::int64_t>& seqs) {
  return tend([&] {
    for (const std::int64_t seq : seqs) {
      write("DELETE FROM events WHERE seq = ?", {seq});
      write("DELETE FROM event_index WHERE session = ? AND seq = ?", {number, seq});
    }
    write("PRAGMA incremental_vacuum(2048)", {});
  });
}

Result<bool> Journal::erase_some(std::int64_t number) {
  std::vector<std::int64_t> seqs;
  std::size_t bytes = 0;
  bool has_more = false;
  BERTH_TRY(read({.number = number}, [&](const EventRow& event) {
    if (event.type.empty()) scarred_.insert(number);
    seqs.push_back(event.seq);
    has_more = seqs.size() > kMaxErasedEvents || bytes > kMaxErasedBytes;
    bytes += event.data.size();
    return !has_more;
  }));
  if (seqs.size() < 2) return false;
  seqs.pop_back();
  const Result<> erased = erase_events(number, seqs);
  if (erased) return has_more;
  if (erased.error().what != kDamage) return fail(erased.error());
  scarred_.insert(number);
  return false;
}

Result<> Journal::index_events(std::int64_t min_count) {
  if (head_ - indexed_ < min_count) return {};
  batch_.clear();
  listing_.clear();
  listed_ = indexed_;
  const auto then_note = [&](const std::function<void()>& writes) {
    return tend([&] {
      writes();
      put_note("indexed", std::to_string(head_));
    });
  };
  Result<> done = then_note([&] {
    write(
        "INSERT OR IGNORE INTO event_index SELECT session, seq FROM events WHERE seq > ? ORDER BY "
        "1, 2",
        {indexed_});
  });
  if (!done && done.error().what == kDamage) {
    std::vector<std::pair<std::int64_t, std::int64_t>> sound;
    BERTH_TRY(read({.after = indexed_}, [&](const EventRow& event) {
      sound.emplace_back(event.number, event.seq);
      return true;
    }));
    done = then_note([&] {
      for (const auto& [number, seq] : sound)
        write("INSERT OR IGNORE INTO event_index VALUES (?, ?)", {number, seq});
    });
  }
  if (done) indexed_ = listed_ = head_;
  return done;
}

Result<> Journal::index_some() {
  if (head_ - indexed_ >= kMaxUnindexedEvents) return index_events(1);
  const Result<> done = list_events().and_then([this] { return index_slice(); });
  return done ? done : index_events(1);
}

Result<> Journal::list_events() {
  if (head_ - listed_ < kEventsBetweenListings) return {};
  Result<> listed =
      database_.each("SELECT session, seq FROM events WHERE seq > ?", {listed_}, [&](Row row) {
        listing_[row.integer(0)].push_back(row.integer(1));
        return true;
      });
  if (!listed) {
    database_.forget_damage();
    return listed;
  }
  listed_ = head_;
  if (batch_.empty() && listed_ - indexed_ >= kIndexBatch) {
    batch_end_ = sliced_at_ = listed_;
    for (const auto& entry : std::exchange(listing_, {}))
      batch_.insert(batch_.end(), entry.second.begin(), entry.second.end());
  }
  return {};
}

Result<> Journal::index_slice() {
  const std::int64_t news = head_ - sliced_at_;
  if (batch_.empty() || news < kEventsBetweenSlices) return {};
  sliced_at_ = head_;
  BERTH_TRY(tend([&] {
    for (std::int64_t left = news + (news / 3); left > 0 && !batch_.empty();
         --left, batch_.pop_front())
      write("INSERT OR IGNORE INTO event_index SELECT session, seq FROM events WHERE seq = ?",
            {batch_.front()});
    if (batch_.empty()) put_note("indexed", std::to_string(batch_end_));
  }));
  if (batch_.empty()) indexed_ = batch_end_;
  return {};
}

}  // namespace berth::journal
