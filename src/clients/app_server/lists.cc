#include "app_server/lists.h"

#include <algorithm>

#include "app_server/shapes.h"
#include "base/codec.h"
#include "base/text.h"

namespace berth::bridges::app_server {
namespace {

constexpr std::int64_t kDefaultPageSize = 100;

// A cursor is the index of the page's first entry, counted from the oldest, or names the item that
// the page comes after.
std::optional<std::int64_t> first_of(const Array& all, View cursor, std::int64_t step) {
  if (!cursor) return step > 0 ? 0 : std::ssize(all) - 1;
  if (!cursor["itemId"]) return to_integer(cursor.text());
  const auto* anchor = std::ranges::find(all, cursor["itemId"].text(),
                                         [](View entry) { return entry["item"]["id"].text(); });
  return anchor == all.end() ? std::nullopt : std::optional(anchor - all.begin() + step);
}

}  // namespace

Result<Object> page_of(Array all, View params, std::string_view usual_direction) {
  const View direction = params["sortDirection"];
  const std::int64_t step = (direction ? direction.text() : usual_direction) == "asc" ? 1 : -1;
  const std::int64_t size = std::ssize(all);
  const std::int64_t limit = params["limit"].integer().value_or(kDefaultPageSize);
  const auto first = first_of(all, params["cursor"], step);
  if (!first || limit < 1) {
    return fail(ErrorKind::invalid, "give a cursor from an earlier reply, and a limit above 0");
  }
  Array data;
  std::int64_t at = step > 0 ? *first : std::min(*first, size - 1);
  const auto has_more = [&] { return at >= 0 && at < size; };
  for (; has_more() && std::ssize(data) < limit; at += step) {
    data.push_back(std::move(all[static_cast<std::size_t>(at)]));
  }
  return Object{{"data", std::move(data)},
                {"nextCursor", has_more() ? encode(std::to_string(at)) : Json()}};
}

Json last_cursor(const Array& all) {
  return all.empty() ? Json() : encode(std::to_string(all.size() - 1));
}

// berth's threads have no section, project or parent, and a closed session is an archived thread.
bool is_listed(View session, View filter) {
  const auto admits = [](View choices, std::string_view value) {
    if (choices.is_string()) return choices.text() == value;
    const auto is_it = [&](View choice) { return choice.text() == value; };
    return choices.items().empty() || std::ranges::any_of(choices.items(), is_it);
  };
  const std::initializer_list<std::string_view> relations{
      "sectionId", "projectId", "parentThreadId", "ancestorThreadId", "attachedToThreadId"};
  const std::string_view id = session["id"].text();
  return std::ranges::none_of(relations, [&](auto name) { return is_set(filter[name]); }) &&
         !session["metadata"]["ephemeral"].is_true() &&
         (session["status"].text() == "closed") == filter["archived"].is_true() &&
         admits(filter["cwd"], session["cwd"].text()) && admits(filter["sourceKinds"], "cli") &&
         (!filter["includedThreadIds"] || is_set(filter["includedThreadIds"])) &&
         admits(filter["includedThreadIds"], id) &&
         !(is_set(filter["excludedThreadIds"]) && admits(filter["excludedThreadIds"], id)) &&
         contains(to_lower(session["title"].text()), to_lower(filter["searchTerm"].text()));
}

}  // namespace berth::bridges::app_server
