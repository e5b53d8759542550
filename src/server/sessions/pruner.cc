#include "sessions/pruner.h"

#include <algorithm>
#include <vector>

#include "api/events.h"
#include "base/limits.h"
#include "base/text.h"

namespace berth::daemon {
namespace {

constexpr std::string_view kCursorNote = "pruned";
constexpr std::size_t kMaxPrunedEventsPerPass = 512;
constexpr std::size_t kMaxPrunedBytesPerPass = kMiB;
constexpr Millis kPauseInBacklog = 20;
// Lets work gather, so that the daemon does not wake for each event as it comes of age.
constexpr Millis kPauseWhenDone = Millis{600} * 1000;

}  // namespace

struct Pruner::Budget {
  bool is_left() const {
    return events < kMaxPrunedEventsPerPass && bytes < kMaxPrunedBytesPerPass;
  }
  bool spend(const journal::EventRow& event) {
    ++events;
    bytes += event.data.size();
    return is_left();
  }

  std::size_t events = 0;
  std::size_t bytes = 0;
};

Pruner::Pruner(Context& context) : context_(context) {
  start_over(context.now.wall + kPauseInBacklog);
}

void Pruner::start_over(Millis not_before) {
  cursor_ = to_integer(context_.journal.note(kCursorNote).value_or("")).value_or(0);
  stretch_.reset();
  plan(not_before);
}

void Pruner::plan(Millis not_before) {
  due_.reset();
  const Result<> read = context_.journal.read({.after = cursor_}, [&](const auto& event) {
    due_ = std::max(event.time + kDeltaLifetime, not_before);
    return false;
  });
  if (!read) due_ = context_.now.wall + kPauseWhenDone;
}

void Pruner::tend() {
  const Millis now = context_.now.wall;
  if (!due_ && context_.journal.head() > cursor_) plan(now);
  if (!due_ || now < *due_) return;
  Result<bool> has_more = true;
  for (Budget budget; budget.is_left() && has_more.value_or(false);) {
    has_more = stretch_ ? prune_turn(budget).map([] { return true; }) : find_turn(budget);
  }
  if (has_more)
    has_more = context_.journal.keep_note(kCursorNote, std::to_string(cursor_)).map([&] {
      return *has_more;
    });
  if (!has_more) {
    context_.log("cannot prune deltas: " + has_more.error().message);
    start_over(now + kPauseWhenDone);
  } else if (*has_more) {
    due_ = now + kPauseInBacklog;
  } else {
    if (std::exchange(has_erased_, false)) context_.journal.trim();
    plan(now + kPauseWhenDone);
  }
}

Result<bool> Pruner::find_turn(Budget& budget) {
  BERTH_TRY(context_.journal.read({.after = cursor_}, [&](const journal::EventRow& event) {
    if (event.time + kDeltaLifetime > context_.now.wall) return false;
    if (event.type == api::events::TurnEnded::kType) {
      stretch_ = Stretch{event.number, event.seq, event.seq};
    } else {
      cursor_ = event.seq;
    }
    return budget.spend(event) && !stretch_;
  }));
  return stretch_ || !budget.is_left();
}

Result<> Pruner::prune_turn(Budget& budget) {
  Stretch& stretch = stretch_.value();
  std::vector<std::int64_t> deltas;
  BERTH_TRY(context_.journal.read(
      {.number = stretch.number, .before = stretch.before, .newest_first = true},
      [&](const journal::EventRow& event) {
        if (event.type == api::events::TurnStarted::kType) return false;
        if (event.type == api::events::ItemDelta::kType) deltas.push_back(event.seq);
        stretch.before = event.seq;
        return budget.spend(event);
      }));
  if (!deltas.empty()) {
    const Result<> erased = context_.journal.erase_events(stretch.number, deltas);
    // Those beside damage stay, and must not keep later ones from being pruned.
    if (!erased && erased.error().what != journal::kDamage) return erased;
    context_.held.large_events.clear();
    has_erased_ = true;
  }
  if (budget.is_left()) cursor_ = std::exchange(stretch_, std::nullopt)->end;
  return {};
}

}  // namespace berth::daemon
