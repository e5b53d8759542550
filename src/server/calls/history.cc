#include "calls/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/date.h"
#include "base/limits.h"
#include "base/text.h"
#include "core/view.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon::history {
namespace {

constexpr std::size_t kSnippetLeadBytes = 50;
constexpr std::size_t kSnippetBytes = 200;
constexpr std::size_t kMaxUsageRows = 100'000;
constexpr std::size_t kMaxEditsBytes = 16 * kMiB;

using OnEvent = std::function<bool(const journal::EventRow& event, View data)>;

Result<> each(journal::Journal& journal, const journal::EventRange& range,
              std::initializer_list<std::string_view> types, const std::stop_token& stop,
              const OnEvent& on_event) {
  BERTH_TRY(journal.read(range, [&](const journal::EventRow& event) {
    if (stop.stop_requested()) return false;
    return !is_one_of(event.type, types) ||
           on_event(event, parse_stored_json(event.data).value_or(Json()));
  }));
  return stop.stop_requested() ? fail(ErrorKind::busy, "the daemon is stopping; try again")
                               : Result<>();
}

// What tells a person which session a row is from.
class Labels {
 public:
  explicit Labels(journal::Journal& journal) : journal_(journal) {}

  const Object& of(std::int64_t number) {
    Object& label = labels_[number];
    if (!label.empty()) return label;
    const Json stored =
        journal_.load(number)
            .and_then([](const auto& rows) { return parse_stored_json(rows.row.state); })
            .value_or(Json());
    const auto state = decode<core::State>(View(stored)["session"]).value_or(core::State{});
    label = {{"session", state.id},
             {"number", number},
             {"name", nullptr},
             {"title", nullptr},
             {"agent", state.settings.agent}};
    put(label, "name", state.settings.name);
    put(label, "title", core::summary_of(state).title);
    return label;
  }

 private:
  journal::Journal& journal_;
  std::map<std::int64_t, Object> labels_;
};

std::string words_in(View data) {
  std::string text;
  for (const View part :
       {data[data["command"] ? "command" : "title"], data["displayText"], data["text"]}) {
    if (!part.text().empty()) text.append(part.text()).append("\n");
  }
  for (const View step : data["steps"].items()) text.append(step["text"].text()).append("\n");
  for (const View change : data["changes"].items())
    text += fmt::format("{}\n{}", change["path"].text(), change["diff"].text());
  return text;
}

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

}  // namespace

Result<Object> search(journal::Journal& journal, std::int64_t number, const Search& search,
                      const std::stop_token& stop) {
  const std::string phrase = fold_case(trim(search.text));
  std::vector<std::string> words;
  std::istringstream stream(phrase);
  for (std::string word; stream >> word;) words.push_back(word);
  Labels labels(journal);
  Array hits;
  bool more = false;
  const OnEvent look_at = [&](const journal::EventRow& event, View data) {
    const std::string text = words_in(data);
    const std::string folded = fold_case(text);
    if (!std::ranges::all_of(words,
                             [&](const std::string& word) { return contains(folded, word); }))
      return true;
    more = std::ssize(hits) == search.limit;
    if (more) return false;
    Object hit = labels.of(event.number);
    merge(hit,
          {{"seq", event.seq},
           {"time", event.time},
           {"kind", data["kind"] ? data["kind"].text() : "message"},
           {"snippet",
            snippet_at(text, folded.find(contains(folded, phrase) ? phrase : words.front()))}});
    put(hit, "turn", event.turn);
    hits.emplace_back(std::move(hit));
    return true;
  };
  if (!words.empty()) {
    BERTH_TRY(each(journal, {.number = number, .newest_first = true},
                   {"message.accepted", "message.changed", "item.completed"}, stop, look_at));
  }
  return Object{{"hits", std::move(hits)}, {"more", more}};
}

Result<Object> usage(journal::Journal& journal, const Usage& wanted, const std::stop_token& stop) {
  std::map<std::int64_t, std::string> accounts;
  std::map<std::int64_t, bool> is_past;
  std::map<std::tuple<std::string, std::int64_t, std::string>, std::pair<std::int64_t, core::Usage>>
      sums;
  BERTH_TRY(each(journal, {}, {"session.changed", "turn.started", "turn.ended"}, stop,
                 [&](const journal::EventRow& event, View data) {
                   if (event.type == "session.changed")
                     accounts[event.number] = data["account"].text();
                   if (event.type == "turn.started") is_past[event.number] = data["past"].is_true();
                   if (event.type != "turn.ended" || is_past[event.number] ||
                       event.time < wanted.since)
                     return true;
                   const std::string date = date_of(event.time + wanted.utc_offset * 60'000);
                   auto& [turns, used] =
                       sums[{date.substr(0, date.find('T')), event.number, accounts[event.number]}];
                   ++turns;
                   used.add(decode<core::Usage>(data["usage"]).value_or(core::Usage{}));
                   return sums.size() <= kMaxUsageRows;
                 }));
  if (sums.size() > kMaxUsageRows)
    return fail(ErrorKind::too_large, "there is too much usage to list; ask for fewer days");
  Labels labels(journal);
  Array rows;
  for (const auto& [key, sum] : sums) {
    const auto& [day, number, account] = key;
    Object row = labels.of(number);
    merge(row, {{"day", day},
                {"account", account.empty() ? Json() : Json(account)},
                {"turns", sum.first}});
    merge(row, encode_object(sum.second));
    rows.emplace_back(std::move(row));
  }
  return Object{{"rows", std::move(rows)}};
}

Result<std::string> edits(journal::Journal& journal, std::int64_t number,
                          const std::stop_token& stop) {
  std::string text;
  BERTH_TRY(each(journal, {.number = number}, {"item.completed"}, stop,
                 [&](const journal::EventRow&, View item) {
                   for (const View change : item["changes"].items()) {
                     if (item["status"].text() != "completed" || !change["path"]) continue;
                     text += fmt::format("--- {0}\n+++ {0}\n{1}", change["path"].text(),
                                         change["diff"].text());
                     if (!text.ends_with('\n')) text += '\n';
                   }
                   return text.size() <= kMaxEditsBytes;
                 }));
  if (text.size() <= kMaxEditsBytes) return text;
  return fail(ErrorKind::too_large, "the session's edits are over 16 MiB; see them in its log");
}

Result<Object> back_up(journal::Journal& journal, const std::string& path) {
  if (io::exists(path))
    return fail(ErrorKind::conflict,
                fmt::format("{} exists; remove it, or choose another name", path));
  // The copy gets its name only once it is whole. It is made owner-only before it has any content.
  const std::string partial = fmt::format("{}.{}.partial", path, io::random_uuid());
  const Result<> made = io::open_for_append(partial).and_then([&](const io::Fd& file) {
    return journal.copy_to(partial).and_then([&] { return io::publish(file, partial, path); });
  });
  io::remove_file(partial);
  BERTH_TRY(made);
  std::error_code ignored;
  return Object{{"path", path}, {"bytes", std::filesystem::file_size(path, ignored)}};
}

}  // namespace berth::daemon::history
