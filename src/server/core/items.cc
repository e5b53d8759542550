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

void Items::close(ItemStatus status, const std::string& turn) {
  for (const Item& item : state_.open) emit_completion(item, status, turn);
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
  const std::string_view own =
      std::string_view(whole).substr(std::min(item.earlier_bytes, whole.size()));
  if (own.starts_with(item.text)) {
    add_text(item, own.substr(item.text.size()), turn);
  } else if (!own.empty() && item.earlier_bytes == 0 && escaped_size(own) <= kMaxItemTextBytes) {
    // The agent rewrote it, as some do to keep only the end of a long output.
    replace_text(item, own);
    if (!is_final)
      step_.emit_as<events::ItemUpdated>(data_of(item, {{"text", own}}), turn, item.subagent);
  }
}

void Items::emit_start(Item& item, const std::string& turn) {
  item.id = fmt::format("i{}", ++state_.count);
  step_.emit_as<events::ItemStarted>(data_of(item, item.fields), turn, item.subagent);
}

void Items::emit_completion(const Item& item, ItemStatus status, const std::string& turn) {
  Object data = data_of(item, item.fields);
  data["text"] = item.text;
  data["status"] = name_of(status);
  step_.emit_as<events::ItemCompleted>(std::move(data), turn, item.subagent);
}

}  // namespace berth::core
