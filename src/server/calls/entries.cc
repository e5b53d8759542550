// It reads back from the page's end until it has the starts of enough entries. Then it looks
// further back for the texts of their messages, and ahead for the ends of what was still open.
#include "calls/entries.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"

namespace berth::daemon {
namespace {

using namespace api::events;
using journal::EventRow;

template <class... Events>
bool is(const EventRow& row) {
  return ((row.type == Events::kType) || ...);
}

api::Event event_of(const EventRow& row) {
  api::Event event{row.seq,
                   row.time,
                   "",
                   api::or_null(std::string(row.turn)),
                   std::string(row.subagent),
                   std::string(row.type)};
  if (auto data = parse_stored_json(row.data)) {
    event.data = std::move(*data);
  } else {
    event.type = Notice::kType;
    event.data = encode(api::damage_notice());
  }
  return event;
}

// The id of the message, item or ask that an event is about.
std::string subject_of(const api::Event& event) {
  const View data = event.data;
  if (event.is_of_an_item()) return data["item"].string();
  return data[event.is<AskOpened, AskResolved>() ? "ask" : "message"].string();
}

// Whether an event's data starts with one of these ids, as all but a turn's do. It saves parsing.
bool is_about(const EventRow& row, const std::set<std::string, std::less<>>& ids) {
  const std::size_t start = row.data.find(R"(":")");
  if (start == std::string_view::npos) return false;
  const std::string_view rest = row.data.substr(start + 3);
  return ids.contains(rest.substr(0, rest.find('"')));
}

class PageReader {
 public:
  PageReader(journal::Journal& journal, std::int64_t number, const api::ReadEntries& read,
             std::int64_t head, std::stop_token stop)
      : journal_(journal),
        number_(number),
        limit_(read.limit),
        max_text_bytes_(read.max_text_bytes),
        head_(head),
        end_(static_cast<std::int64_t>(
            std::min<std::uint64_t>(read.before.value_or(INT64_MAX), head + 1))),
        stop_(std::move(stop)) {}

  Result<> fill(api::EntryPage& page) {
    BERTH_TRY(read_back(page.more));
    BERTH_TRY(find_messages());
    BERTH_TRY(read_ahead());
    for (auto& [seq, entry] : entries_) {
      if (seq >= start_ && seq < end_) page.entries.push_back(std::move(entry));
    }
    is_short_ = std::ssize(page.entries) < count_;
    return {};
  }

  bool is_short() const { return is_short_; }
  std::int64_t start() const { return start_; }

 private:
  Result<> each(journal::EventRange range, const journal::OnEvent& on_event) {
    range.number = number_;
    return journal_.read(
        range, [&](const EventRow& row) { return !stop_.stop_requested() && on_event(row); });
  }

  // Finds where the page starts. A message is counted where it runs, which may turn out to be
  // earlier, so the page can come out short.
  Result<> read_back(bool& more) {
    std::set<std::string> placed;
    std::size_t bytes = 0;
    start_ = end_;
    return each({.before = end_, .newest_first = true},
                [&](const EventRow& row) {
                  if (is<ItemCompleted, MessageAccepted, AskOpened>(row))
                    bytes += std::min(row.data.size(),
                                      max_text_bytes_.value_or(SIZE_MAX / 2) + kMaxNoteBytes);
                  bool starts =
                      row.type.empty() || is<ItemStarted, AskOpened, Notice, TurnEnded>(row);
                  std::string message;
                  if (is<TurnStarted, MessageAccepted, MessageChanged>(row)) {
                    const api::Event event = event_of(row);
                    message = api::may_place_a_message(event) ? subject_of(event) : "";
                    starts = !message.empty() && !placed.contains(message);
                    if (!message.empty() && !starts) start_ = row.seq;
                  }
                  if (!starts) return true;
                  more = count_ == limit_ || (count_ > 0 && bytes > kMaxPageBytes);
                  if (more) return false;
                  ++count_;
                  start_ = row.seq;
                  if (!message.empty()) placed.insert(message);
                  return true;
                })
        .map([&] { unread_.insert(placed.begin(), placed.end()); });
  }

  // Folds the events from before the page that its messages need.
  Result<> find_messages() {
    std::vector<api::Event> earlier;
    BERTH_TRY(each({.before = end_, .newest_first = true}, [&](const EventRow& row) {
      if (unread_.empty()) return false;
      if (!is<TurnStarted>(row) &&
          !(is<MessageAccepted, MessageChanged>(row) && is_about(row, unread_)))
        return true;
      api::Event event = event_of(row);
      const std::string id = subject_of(event);
      if (!unread_.contains(id)) return true;
      if (event.is<MessageAccepted>()) unread_.erase(id);
      if (row.seq < start_) earlier.push_back(std::move(event));
      return true;
    }));
    std::for_each(earlier.rbegin(), earlier.rend(), [&](const api::Event& event) { take(event); });
    return {};
  }

  Result<> read_ahead() {
    bool has_deltas = false;
    BERTH_TRY(each({.after = start_ - 1, .before = head_ + 1}, [&](const EventRow& row) {
      if (row.seq >= end_ && open_.empty()) return false;
      const bool matters = row.seq < end_
                               ? !is<ItemUpdated, ItemCompleted>(row) || is_about(row, open_)
                               : is_about(row, open_);
      if (is<ItemDelta>(row)) {
        has_deltas = true;
      } else if (matters && !is<AgentNotified>(row)) {
        take(event_of(row));
      }
      return true;
    }));
    return has_deltas ? add_texts_so_far() : Result<>();
  }

  // Only an item that is still open needs its deltas.
  Result<> add_texts_so_far() {
    std::int64_t first = head_;
    for (const std::string& id : open_) {
      if (entries_.at(seqs_.at(id)).item) first = std::min(first, seqs_.at(id));
    }
    transcript_ = {};
    return each({.after = first - 1, .before = head_ + 1},
                [&](const EventRow& row) {
                  if (is<ItemStarted, ItemUpdated, ItemDelta>(row) && is_about(row, open_))
                    transcript_.take(event_of(row));
                  return true;
                })
        .map([&] {
          for (const auto& [id, item] : transcript_.open_items())
            set_item(entries_.at(seqs_.at(id)), item);
        });
  }

  void set_item(api::Entry& entry, const api::ItemEntry& item) const {
    entry.item = item;
    std::string& text = entry.item->text;
    const std::size_t excess =
        text.size() - std::min(text.size(), max_text_bytes_.value_or(SIZE_MAX));
    text.erase(0, prefix_within(text, excess).size());
    entry.cut = excess > 0;
  }

  void take(const api::Event& event) {
    const api::Change change = transcript_.take(event);
    const std::string id = subject_of(event);
    if (std::optional<api::Entry> entry = api::entry_begun_by(event, change);
        entry && !seqs_.contains(id)) {
      entries_[event.seq] = std::move(*entry);
      if (!id.empty()) seqs_[id] = event.seq;
    }
    const auto seq = seqs_.find(id);
    if (seq == seqs_.end()) return;
    api::Entry& entry = entries_.at(seq->second);
    if (change.item != nullptr) set_item(entry, *change.item);
    if (change.message != nullptr) entry.message = *change.message;
    if (change.ask != nullptr) entry.ask = *change.ask;
    if (entry.is_open() && seq->second >= start_) {
      open_.insert(id);
    } else {
      open_.erase(id);
    }
  }

  static constexpr std::size_t kMaxNoteBytes = kKiB;

  journal::Journal& journal_;
  std::int64_t number_;
  std::int64_t limit_;
  std::optional<std::size_t> max_text_bytes_;
  std::int64_t head_;
  std::int64_t end_;  // The page has the entries that begin from `start_`, and before this.
  std::int64_t start_ = 0;
  std::int64_t count_ = 0;
  bool is_short_ = false;
  std::stop_token stop_;

  api::Transcript transcript_;
  std::map<std::int64_t, api::Entry> entries_;
  std::map<std::string, std::int64_t> seqs_;   // Of the entries, by their ids.
  std::set<std::string, std::less<>> unread_;  // Messages whose acceptance is yet to be found.
  std::set<std::string, std::less<>> open_;
};

}  // namespace

Result<api::EntryPage> read_entries(journal::Journal& journal, std::int64_t number,
                                    const api::ReadEntries& read, api::EntryPage page,
                                    const std::stop_token& stop) {
  api::ReadEntries rest = read;
  // A page that came out short is filled up from before it.
  while (true) {
    api::EntryPage part;
    PageReader reader(journal, number, rest, page.seq, stop);
    BERTH_TRY(reader.fill(part));
    page.more = part.more;
    page.entries.insert(page.entries.begin(), std::make_move_iterator(part.entries.begin()),
                        std::make_move_iterator(part.entries.end()));
    if (!part.more || !reader.is_short()) return page;
    rest.before = reader.start();
    rest.limit = read.limit - std::ssize(page.entries);
  }
}

}  // namespace berth::daemon
