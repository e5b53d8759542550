#include "calls/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "agents/conversations.h"
#include "base/date.h"
#include "base/limits.h"
#include "base/text.h"
#include "core/view.h"
#include "io/file.h"
#include "io/system.h"
#include "search/index.h"
#include "search/words.h"
#include "sessions/backup.h"

namespace berth::daemon::history {
namespace {

constexpr std::size_t kSnippetLeadBytes = 50;
constexpr std::size_t kSnippetBytes = 200;
// How far past a message its turn is looked for.
constexpr std::size_t kMaxEventsToTurn = 20'000;
constexpr std::size_t kMaxUsageRows = 100'000;
constexpr std::size_t kMaxEditsBytes = 16 * kMiB;

namespace events = api::events;

Result<> check_running(const std::stop_token& stop) {
  if (stop.stop_requested()) return fail(ErrorKind::busy, "the daemon is stopping; try again");
  return {};
}

// Shows `on_event` each row of one of these types, and its data, until it returns false.
template <class... Events, class OnEvent>
Result<> each(journal::Journal& journal, const journal::EventRange& range,
              const std::stop_token& stop, const OnEvent& on_event) {
  BERTH_TRY(journal.read(range, [&](const journal::EventRow& row) {
    return !stop.stop_requested() &&
           ((row.type != Events::kType ||
             on_event(row,
                      decode_leniently<Events>(parse_stored_json(row.data).value_or(Json())))) &&
            ...);
  }));
  return check_running(stop);
}

class Labels {
 public:
  explicit Labels(journal::Journal& journal) : journal_(journal) {}

  const api::SessionLabel& of(std::int64_t number) {
    api::SessionLabel& label = labels_[number];
    if (label.number != 0) return label;
    const Json stored =
        journal_.glance(number)
            .and_then([](const auto& rows) { return parse_stored_json(rows.row.state); })
            .value_or(Json());
    const auto state = decode<core::State>(View(stored)["session"]).value_or(core::State{});
    trees_[number] = state.lead.value_or(core::Lead{}).top;
    label = {state.id, number, api::or_null(state.settings.name), core::summary_of(state).title,
             state.settings.agent};
    return label;
  }

  // After `of`.
  std::int64_t tree_of(std::int64_t number) const { return trees_.at(number); }

 private:
  journal::Journal& journal_;
  std::map<std::int64_t, api::SessionLabel> labels_;
  std::map<std::int64_t, std::int64_t> trees_;
};

std::string snippet_at(std::string_view text, std::size_t at) {
  const std::size_t start = prefix_within(text, at - std::min(at, kSnippetLeadBytes)).size();
  const std::string_view part = prefix_within(trim(text.substr(start)), kSnippetBytes);
  std::string snippet = start > 0 ? "…" : "";
  for (const char c : part) {
    const bool is_space = c == ' ' || c == '\n' || c == '\t' || c == '\r';
    if (!is_space || !snippet.ends_with(' ')) snippet += is_space ? ' ' : c;
  }
  return part.size() < trim(text.substr(start)).size() ? snippet + "…" : snippet;
}

// The turn that the message of a hit went on to open or join, if any.
Result<std::string> turn_of_message(journal::Journal& journal, const api::Hit& hit) {
  std::optional<std::string> message;
  std::string turn;
  std::size_t count = 0;
  BERTH_TRY(journal.read({hit.number, hit.seq - 1}, [&](const journal::EventRow& row) {
    if (message && row.type != events::MessageChanged::kType) return ++count < kMaxEventsToTurn;
    const auto change =
        decode_leniently<events::MessageChanged>(parse_stored_json(row.data).value_or(Json()));
    if (!message) message = change.message;
    if (change.message != message) return true;
    turn = change.turn;
    return change.state < api::MessageState::delivered;
  }));
  return turn;
}

}  // namespace

Result<api::HitList> search(const io::Paths& paths, journal::Journal& journal, std::int64_t number,
                            const api::Search& search, const std::stop_token& stop) {
  const std::string phrase = fold_case(trim(search.text));
  std::vector<std::string> words;
  std::istringstream stream(phrase);
  for (std::string word; stream >> word;) words.push_back(word);
  Labels labels(journal);
  api::HitList found;
  const auto look_at = [&](const journal::EventRow& event) {
    if (stop.stop_requested()) return false;
    const auto said = berth::search::words_of(event);
    if (!said) return true;
    const std::string& text = said->text;
    const std::string folded = fold_case(text);
    if (!std::ranges::all_of(words,
                             [&](const std::string& word) { return contains(folded, word); }))
      return true;
    found.more = std::ssize(found.hits) == search.limit;
    if (found.more) return false;
    found.hits.push_back(
        {labels.of(event.number), event.seq, event.time, said->kind,
         snippet_at(text, folded.find(contains(folded, phrase) ? phrase : words.front())),
         std::string(event.turn)});
    return true;
  };
  if (words.empty()) return found;
  const auto branches = journal.branches(number);
  BERTH_TRY(branches);
  for (const auto& [owner, branch] : *branches) {
    const std::string folded = fold_case(branch);
    if (std::ssize(found.hits) < search.limit &&
        std::ranges::all_of(words, [&](const std::string& word) { return contains(folded, word); }))
      found.hits.push_back({labels.of(owner), 0, 0, "branch", branch});
  }
  BERTH_TRY(berth::search::each_candidate(paths, journal, number, words, look_at));
  for (api::Hit& hit : found.hits) {
    if (hit.kind != "message" || !hit.turn.empty() || stop.stop_requested()) continue;
    auto turn = turn_of_message(journal, hit);
    BERTH_TRY(turn);
    hit.turn = std::move(*turn);
  }
  BERTH_TRY(check_running(stop));
  return found;
}

Result<api::UsageList> usage(journal::Journal& journal, const api::ListUsage& wanted,
                             const std::stop_token& stop) {
  Labels labels(journal);
  std::map<std::tuple<std::string, std::int64_t, std::string>, api::UsageRow> sums;
  BERTH_TRY(journal.read_spending(wanted.since, [&](const journal::SpendingRow& turn) {
    const auto& changes = wanted.clock_changes;
    const auto next = std::ranges::upper_bound(changes, turn.time, {}, &api::ClockChange::time);
    const std::int64_t offset =
        next == changes.begin() ? wanted.utc_offset : std::prev(next)->utc_offset;
    const std::string date = date_of(turn.time + (offset * 60'000));
    const std::string day = date.substr(0, date.find('T'));
    api::UsageRow& sum = sums[{day, turn.number, std::string(turn.account)}];
    if (sum.turns++ == 0) {
      // Of a deleted session, only the row is left.
      const api::SessionLabel& label = labels.of(turn.number);
      static_cast<api::SessionLabel&>(sum) = {std::string(turn.session), turn.number, label.name,
                                              label.title, std::string(turn.agent)};
      sum.day = day;
      sum.tree = labels.tree_of(turn.number);
      sum.account = api::or_null(std::string(turn.account));
    }
    const auto used = decode_leniently<api::Usage>(parse_stored_json(turn.usage).value_or(Json()));
    sum.add(used);
    if (used.input_tokens && !used.cost_usd) ++sum.unpriced;
    return sums.size() <= kMaxUsageRows && !stop.stop_requested();
  }));
  BERTH_TRY(check_running(stop));
  if (sums.size() > kMaxUsageRows)
    return fail(ErrorKind::too_large, "there is too much usage to list; ask for fewer days");
  api::UsageList list;
  for (auto& entry : sums) list.rows.push_back(std::move(entry.second));
  return list;
}

Result<std::string> edits(journal::Journal& journal, std::int64_t number,
                          const std::stop_token& stop) {
  std::string text;
  BERTH_TRY(each<events::ItemCompleted>(
      journal, {.number = number}, stop,
      [&](const journal::EventRow&, const events::ItemCompleted& item) {
        for (const api::FileChange& change : item.changes) {
          if (item.status != api::ItemStatus::completed || change.path.empty()) continue;
          text += fmt::format("--- {0}\n+++ {0}\n{1}", change.path, change.diff);
          if (!text.ends_with('\n')) text += '\n';
        }
        return text.size() <= kMaxEditsBytes;
      }));
  if (text.size() <= kMaxEditsBytes) return text;
  return fail(ErrorKind::too_large, "the session's edits are over 16 MiB; see them in its log");
}

Result<api::Backup> back_up(const io::Paths& paths, const std::string& path) {
  if (io::exists(path))
    return fail(ErrorKind::conflict,
                fmt::format("{} exists; remove it, or choose another name", path));
  // The copy gets its name only once it is whole. It is made owner-only before it has any content.
  const std::string partial = fmt::format("{}.{}.partial", path, io::random_uuid());
  std::vector<std::int64_t> damaged;
  const Result<> made = io::open_for_append(partial).and_then([&](const io::Fd& file) {
    return copy_without_secrets(paths.journal(), partial)
        .map([&](const auto& numbers) { damaged.assign(numbers.begin(), numbers.end()); })
        .and_then([&] { return pack_conversations(paths, partial); })
        .and_then([&] { return io::publish(file, partial, path); });
  });
  io::remove_file(partial);
  BERTH_TRY(made);
  std::error_code ignored;
  return api::Backup{path, std::filesystem::file_size(path, ignored), std::move(damaged)};
}

}  // namespace berth::daemon::history
