#include "core/recount.h"

#include <fmt/format.h>

#include <span>

#include "base/text.h"
#include "core/intent.h"
#include "core/output.h"
#include "core/turn.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxTitleBytes = 200;
constexpr std::size_t kMaxMadeTitleBytes = 60;

// What one pass takes in.
constexpr std::size_t kMaxRecountedEntries = 256;
constexpr std::size_t kMaxRecountedBytes = kMiB;

// Nothing else opens a turn meanwhile, so it is the newest.
std::string past_turn_id(const Machine& self) { return fmt::format("t{}", self.state.turns); }

// Returns how many of its entries that takes.
std::size_t start_past_turn(Machine& self, const PastTurn& past) {
  show_end(self);
  ++self.state.turns;
  events::TurnStarted start{.past = true};
  if (!past.entries.empty() && !past.entries.front().kind) {
    note_first_message(self, past.entries.front().text);
    start.message = self.queue.recount(past.entries.front().text, "");
  }
  self.step.emit(start, past_turn_id(self));
  return start.message.empty() ? 0 : 1;
}

void recount_entry(Machine& self, const PastEntry& entry) {
  if (entry.kind) {
    self.items.recount(entry, past_turn_id(self));
  } else {
    self.queue.recount(entry.text, past_turn_id(self));
  }
}

void end_past_turn(Machine& self, const PastTurn& past) {
  events::TurnEnded end{past.outcome};
  if (past.outcome == Outcome::failed) {
    end.error =
        complete_fault(self, past.fault.value_or(Fault{Cause::model, "no reason is on record"}));
  }
  if (!past.mark.empty()) end.mark = self.state.last_mark = fit_note(past.mark);
  self.step.emit(end, past_turn_id(self));
  self.step.events.back().is_past = true;
}

}  // namespace

void on(Machine& self, const Recounted& recounted) {
  if (self.state.turn && !recounted.turns.empty()) {
    return on(self, Notice{"A turn that was taken in the agent's own UI is missing here."});
  }
  for (const PastTurn& turn : recounted.turns) {
    for (const PastEntry& entry : std::span(turn.entries).subspan(start_past_turn(self, turn)))
      recount_entry(self, entry);
    end_past_turn(self, turn);
  }
}

void begin_recount(Machine& self, Recounting source, std::vector<PastTurn> turns) {
  source.count = turns.size();
  if (source.turn >= source.count) return;
  self.state.recounting = source;
  self.past = std::move(turns);
  recount_some(self);
}

void recount_some(Machine& self) {
  if (self.past.empty()) return;
  Recounting& at = self.state.recounting.value();
  std::size_t bytes = 0;
  for (std::size_t steps = 0; at.turn < at.count; ++steps) {
    if (steps == kMaxRecountedEntries || bytes > kMaxRecountedBytes) return;
    PastTurn& turn = self.past.at(at.turn);
    if (!at.entry) at.entry = start_past_turn(self, turn);
    if (*at.entry < turn.entries.size()) {
      // It is moved out, since freeing all at the end would itself be slow.
      const PastEntry entry = std::move(turn.entries[(*at.entry)++]);
      bytes += entry.text.size() + print_json(entry.fields).size();
      recount_entry(self, entry);
    } else {
      if (at.is_unmarked) turn.mark.clear();
      end_past_turn(self, turn);
      at.entry.reset();
      ++at.turn;
    }
  }
  self.past = {};
  self.state.recounting.reset();
}

void past_read_again(Machine& self, Result<std::vector<PastTurn>> turns) {
  const Recounting at = self.state.recounting.value();
  if (turns && turns->size() >= at.count) {
    self.past = std::move(*turns);
    return recount_some(self);
  }
  if (at.entry) end_past_turn(self, {.outcome = Outcome::lost});
  self.state.recounting.reset();
  on(self,
     Notice{"The agent knows more earlier turns than are shown here: " +
            (turns ? "their source was removed before they were copied" : turns.error().message)});
}

void loan_ended(Machine& self, Result<std::vector<PastTurn>> turns) {
  const Loan loan = std::exchange(self.state.loan, std::nullopt).value();
  if (self.state.life == Life::open) intend(self, {.relaunch = true});
  self.state.is_behind = !turns && turns.error().kind == ErrorKind::unsupported;
  if (self.state.is_behind) return;
  if (!turns)
    return on(self, Notice{"What was said in the agent's own UI is missing here: " +
                           turns.error().message});
  std::size_t known = std::min(loan.turns, turns->size());
  if (known < loan.turns ||
      (known > 0 && !loan.mark.empty() && turns->at(known - 1).mark != loan.mark)) {
    on(self, Notice{"The agent's own UI changed earlier turns, so the agent may not know all of "
                    "the above."});
    if (known > 0) --known;
  }
  if (known < turns->size()) has_history(self);
  begin_recount(self, {.turn = known}, std::move(*turns));
}

void set_title(Machine& self, const std::string& title) {
  self.state.settings.title = title;
  const bool is_live = self.state.process.was_ready && self.state.process.phase != Phase::ending;
  if (is_live && !title.empty()) self.step.commands.emplace_back(SetTitle{title});
}

void on(Machine& self, const Titled& titled) {
  if (!summary_of(self.state).title) self.state.own_title = headline(titled.title, kMaxTitleBytes);
}

void note_first_message(Machine& self, std::string_view text) {
  if (self.state.first_message.empty() && !summary_of(self.state).title) {
    self.state.first_message = headline(text, kMaxMadeTitleBytes);
  }
}

void title_if_owed(Machine& self) { on(self, Titled{std::exchange(self.state.first_message, "")}); }

}  // namespace berth::core
