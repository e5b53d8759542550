#include "journal/recent.h"

#include "base/limits.h"

namespace berth::journal {
namespace {

constexpr std::size_t kMaxRecentBytes = 32 * kKiB;

}  // namespace

void Recent::add(const EventRow& event) {
  if (event.session.empty()) return clear();
  texts_.reserve(kMaxRecentBytes);
  EventRow& kept = events_.emplace_back(event);
  for (std::string_view* text :
       {&kept.session, &kept.turn, &kept.subagent, &kept.type, &kept.data}) {
    if (texts_.size() + text->size() > kMaxRecentBytes) return clear();
    const auto start = texts_.insert(texts_.end(), text->begin(), text->end());
    *text = {start, texts_.end()};
  }
}

void Recent::clear() {
  events_.clear();
  texts_.clear();
}

bool Recent::covers(const EventRange& range) const {
  return !events_.empty() && !range.newest_first && range.after >= events_.front().seq - 1;
}

void Recent::read(const EventRange& range, const OnEvent& on_event) const {
  for (const EventRow& event : events_) {
    if (event.seq <= range.after || (range.number != 0 && event.number != range.number)) continue;
    if (event.seq >= range.before || !on_event(event)) return;
  }
}

}  // namespace berth::journal
