#include "homes/turns.h"

namespace berth::homes {

void Turns::begin() {
  turns_.push_back({.outcome = core::Outcome::interrupted});
  open_.clear();
}

core::PastTurn& Turns::current() {
  if (turns_.empty()) begin();
  return turns_.back();
}

void Turns::end(core::TurnEnded ended) {
  current().outcome = ended.outcome;
  current().fault = std::move(ended.fault);
}

void Turns::drop(std::size_t count) {
  turns_.resize(turns_.size() - std::min(count, turns_.size()));
  open_.clear();
}

void Turns::add_message(std::string text) {
  current().entries.push_back({.text = std::move(text)});
}

void Turns::add(core::ItemChanged change) {
  std::vector<core::PastEntry>& entries = current().entries;
  const auto [place, is_new] = open_.try_emplace(change.key, entries.size());
  if (is_new) {
    entries.push_back({.kind = change.kind,
                       .fields = std::move(change.if_new),
                       .status = core::ItemStatus::interrupted,
                       .subagent = std::move(change.subagent)});
  }
  core::PastEntry& entry = entries.at(place->second);
  for (auto& field : change.fields) entry.fields[field.key()] = std::move(field.value());
  if (change.text) entry.text = std::move(*change.text);
  if (change.status) {
    entry.status = *change.status;
    open_.erase(place);
  }
}

void Turns::add_prose(core::ItemKind kind, std::string_view text) {
  current().entries.push_back({.kind = kind, .text = std::string(text)});
}

std::optional<core::ItemKind> Turns::open_kind(const std::string& key) const {
  const auto place = open_.find(key);
  return place == open_.end() ? std::nullopt : turns_.back().entries.at(place->second).kind;
}

std::vector<core::PastTurn> Turns::take() {
  for (core::PastTurn& turn : turns_) {
    std::erase_if(turn.entries, [](const core::PastEntry& entry) {
      return entry.kind && entry.text.empty() && entry.fields.empty();
    });
  }
  std::erase_if(turns_, [](const core::PastTurn& turn) { return turn.entries.empty(); });
  open_.clear();
  return std::exchange(turns_, {});
}

}  // namespace berth::homes
