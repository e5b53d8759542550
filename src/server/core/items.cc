#include "core/items.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::core {
namespace {

Object data_of(const Item& item, const Object& fields) {
  Object data{{"item", item.id}, {"kind", name_of(item.kind)}};
  merge(data, fields);
  return data;
}

void replace_text(Item& item, std::string_view text) {
  item.text = text;
  item.escaped_bytes = escaped_size(text);
}

// A shorter text is cheap enough to store again.
constexpr std::size_t kMinBytesForTail = kKiB;
constexpr std::size_t kMaxTailBytes = 2 * kMaxFootBytes;
// For a later foot that is longer.
constexpr std::size_t kSpareTailBytes = 32;

// Cuts the last `bytes` or so off `text`, and gives them.
std::string_view take_end(std::string_view& text, std::size_t bytes) {
  const std::string_view whole = text;
  text = prefix_within(whole, whole.size() - std::min(whole.size(), bytes));
  return whole.substr(text.size());
}

}  // namespace

void Items::recall(const Event& event) {
  if (!event.is<events::ItemStarted, events::ItemUpdated, events::ItemDelta>()) return;
  const auto item = std::ranges::find(state_.open, View(event.data.at("item")).text(), &Item::id);
  if (item == state_.open.end()) return;
  for (const auto& member : event.data) {
    const std::string_view text = View(member.value()).text();
    if (event.is<events::ItemDelta>()) {
      if (member.key() != "text") continue;
      item->text += text;
      item->escaped_bytes += escaped_size(text);
    } else if (member.key() == "text") {
      replace_text(*item, text);
    } else if (member.key() == "tail") {
      item->tail = text;
    } else if (member.key() != "item" && member.key() != "kind") {
      item->fields[member.key()] = member.value();
    }
  }
}

bool Items::matters(const ItemChanged& change) const {
  if (find(change.key) != nullptr) return true;
  const bool is_prose = change.kind == ItemKind::text || change.kind == ItemKind::reasoning;
  return !change.only_if_open && !(is_prose && (!change.text || change.text->empty()));
}

void Items::append(const ItemDelta& delta, const std::string& turn) {
  const auto found = std::ranges::find(state_.open, delta.key, &Item::key);
  Item& item = found != state_.open.end()
                   ? *found
                   : open({.key = delta.key, .kind = delta.kind, .subagent = delta.subagent}, turn);
  settle_tail(item, turn);
  add_text(item, delta.text, turn);
}

void Items::change(const ItemChanged& change, const std::string& turn) {
  Object fields = fit_fields(change.fields);
  Item* item = nullptr;
  if (const auto found = std::ranges::find(state_.open, change.key, &Item::key);
      found != state_.open.end()) {
    item = &*found;
    if (change.status) {
      for (auto& field : fields) item->fields[field.key()] = std::move(field.value());
    } else {
      update(*item, std::move(fields), turn);
    }
  } else {
    for (const auto& field : fit_fields(change.if_new)) fields.emplace(field.key(), field.value());
    item = &open({.key = change.key,
                  .kind = change.kind,
                  .subagent = change.subagent,
                  .fields = std::move(fields)},
                 turn);
  }
  if (change.text) set_text(*item, *change.text, change.status.has_value(), turn);
  if (change.status) {
    emit_completion(*item, *change.status, turn);
    state_.open.erase(state_.open.begin() + (item - state_.open.data()));
  }
}

void Items::recount(const PastEntry& entry, const std::string& turn) {
  constexpr std::size_t kWorstEscape = 6;
  const bool fits = escaped_size(entry.text) <= kMaxItemTextBytes;
  Item item{.kind = entry.kind.value_or(ItemKind::other),
            .subagent = entry.subagent,
            .fields = fit_fields(entry.fields),
            .text = fits ? entry.text : cut(entry.text, kMaxItemTextBytes / kWorstEscape)};
  emit_start(item, turn);
  emit_completion(item, entry.status, turn);
}

void Items::deny(std::string_view id) {
  const auto item = std::ranges::find(state_.open, id, &Item::id);
  if (item != state_.open.end()) item->is_denied = true;
}

void Items::close(ItemStatus status, const std::string& turn) {
  for (const Item& item : state_.open) {
    // Nothing shows that it ran, or how it ended.
    const bool is_action = item.kind == ItemKind::tool || item.kind == ItemKind::file_change;
    emit_completion(item, is_action ? ItemStatus::interrupted : status, turn);
  }
  state_.open.clear();
}

const Item* Items::find(const std::string& key) const {
  const auto found = std::ranges::find(state_.open, key, &Item::key);
  return found != state_.open.end() ? &*found : nullptr;
}

Item& Items::open(Item item, const std::string& turn) {
  if (state_.open.size() == kMaxOpenItems) {
    emit_completion(state_.open.front(), ItemStatus::interrupted, turn);
    state_.open.erase(state_.open.begin());
  }
  emit_start(item, turn);
  return state_.open.emplace_back(std::move(item));
}

void Items::update(Item& item, Object fields, const std::string& turn) {
  Object changed;
  for (auto& field : fields) {
    Json& current = item.fields[field.key()];
    if (current == field.value()) continue;
    current = field.value();
    changed[field.key()] = std::move(field.value());
  }
  if (!changed.empty())
    step_.emit_as<events::ItemUpdated>(data_of(item, changed), turn, item.subagent);
}

void Items::add_text(Item& item, std::string_view text, const std::string& turn) {
  while (!text.empty()) {
    // Small enough pieces that an item is nearly full before its text continues in a new one.
    const std::string_view piece = prefix_within(text, kMiB);
    const std::size_t bytes = escaped_size(piece);
    if (item.escaped_bytes + bytes > kMaxItemTextBytes) {
      emit_completion(item, ItemStatus::completed, turn);
      item.earlier_bytes += item.text.size();
      replace_text(item, {});
      emit_start(item, turn);
    }
    item.text += piece;
    item.escaped_bytes += bytes;
    step_.emit_delta(item.id, item.kind, piece, turn, item.subagent);
    text.remove_prefix(piece.size());
  }
}

void Items::set_text(Item& item, const std::string& whole, bool is_final, const std::string& turn) {
  if (whole.empty() || (item.slides && item.text.ends_with(whole))) return;
  const std::size_t earlier = std::min(item.earlier_bytes, whole.size());
  Splice splice;
  if (std::string_view(whole).substr(earlier).starts_with(item.text)) {
    splice = {item.text.size(), earlier + item.text.size(), item.slides};
  } else if (item.kind != ItemKind::text && item.kind != ItemKind::reasoning) {
    splice = splice_of(
        {item.text, item.earlier_bytes, item.slides, item.tail_bytes < kMaxTailBytes}, whole);
  }
  const std::string_view rest = std::string_view(whole).substr(splice.from);
  if (splice.gap) {
    settle_tail(item, turn);
    if (!item.text.ends_with('\n')) add_text(item, "\n", turn);
    add_text(item, *splice.gap, turn);
  } else if (splice.kept < item.text.size()) {
    return rewrite(item, splice, rest, is_final, turn);
  }
  item.slides = splice.slides;
  extend(item, rest, is_final ? 0 : item.tail_bytes, turn);
}

// Adds `text` in place of the tail. Its end is the new tail.
void Items::extend(Item& item, std::string_view text, std::size_t tail_bytes,
                   const std::string& turn) {
  const std::string_view tail = take_end(text, tail_bytes);
  const std::string old_tail = std::exchange(item.tail, {});
  add_text(item, text, turn);
  item.tail = tail;
  if (tail != old_tail)
    step_.emit_as<events::ItemUpdated>(data_of(item, {{"tail", tail}}), turn, item.subagent);
}

void Items::settle_tail(Item& item, const std::string& turn) {
  if (!item.tail.empty()) extend(item, std::string(item.tail), 0, turn);
}

// The agent took some of the text back, as for a progress bar. That stores all of it again, so an
// end that keeps changing is held as the tail from then on.
void Items::rewrite(Item& item, const Splice& splice, std::string_view rest, bool is_final,
                    const std::string& turn) {
  const std::string whole = item.text.substr(0, splice.kept).append(rest);
  if ((item.earlier_bytes > 0 && !splice.slides) || escaped_size(whole) > kMaxItemTextBytes) return;
  const std::size_t foot = item.text.size() - splice.kept;
  const bool has_foot = foot <= kMaxFootBytes && (splice.slides || splice.kept >= kMinBytesForTail);
  item.tail_bytes =
      has_foot ? std::min(item.tail_bytes + foot + kSpareTailBytes, kMaxTailBytes) : 0;
  item.slides = splice.slides;
  std::string_view text = whole;
  const std::string_view tail = take_end(text, is_final ? 0 : item.tail_bytes);
  Object changed{{"text", text}};
  if (tail != item.tail) changed["tail"] = tail;
  replace_text(item, text);
  item.tail = tail;
  if (!is_final) step_.emit_as<events::ItemUpdated>(data_of(item, changed), turn, item.subagent);
}

void Items::emit_start(Item& item, const std::string& turn) {
  item.id = fmt::format("i{}", ++state_.count);
  if (state_.final_text && (item.kind == ItemKind::tool || item.kind == ItemKind::file_change))
    state_.final_text->is_followed |= item.subagent.empty();
  step_.emit_as<events::ItemStarted>(data_of(item, item.fields), turn, item.subagent);
}

void Items::note_final_text(const Item& item) {
  if (item.kind != ItemKind::text || !item.subagent.empty() || trim(item.text).empty()) return;
  if (state_.last_text) state_.last_text = prefix_within(item.text, kMaxLastTextBytes + kKiB);
  if (!state_.final_text) return;
  auto& [text, is_followed] = *state_.final_text;
  if (std::exchange(is_followed, false)) text.clear();
  if (text.size() < kMaxAnswerBytes)
    text += (text.empty() ? "" : "\n\n") + cut(trim(item.text), kMaxAnswerBytes - text.size());
}

void Items::emit_completion(const Item& item, ItemStatus status, const std::string& turn) {
  note_final_text(item);
  Object data = data_of(item, item.fields);
  // A command can be denied more than it had, and run all the same.
  const bool never_ran =
      item.is_denied && status != ItemStatus::failed && !data.contains("exitCode");
  data["text"] = item.text + item.tail;
  data["status"] = name_of(never_ran ? ItemStatus::declined : status);
  step_.emit_as<events::ItemCompleted>(std::move(data), turn, item.subagent);
}

}  // namespace berth::core
