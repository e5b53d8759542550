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

}  // namespace

void on(Machine& self, const Recounted& recounted) {
  if (self.state.turn && !recounted.turns.empty()) {
    return on(self, Notice{"A turn that was taken in the agent's own UI is missing here."});
  }
  for (const PastTurn& turn : recounted.turns) recount(self, turn);
}

void recount(Machine& self, const PastTurn& past) {
  const std::string turn = fmt::format("t{}", ++self.state.turns);
  std::span<const PastEntry> entries = past.entries;
  events::TurnStarted start{.past = true};
  if (!entries.empty() && !entries.front().kind) {
    note_first_message(self, entries.front().text);
    start.message = self.queue.recount(entries.front().text, "");
    entries = entries.subspan(1);
  }
  self.step.emit(start, turn);
  for (const PastEntry& entry : entries) {
    if (entry.kind) {
      self.items.recount(entry, turn);
    } else {
      self.queue.recount(entry.text, turn);
    }
  }
  events::TurnEnded end{past.outcome};
  if (past.outcome == Outcome::failed) {
    end.error =
        complete_fault(self, past.fault.value_or(Fault{Cause::model, "no reason is on record"}));
  }
  if (!past.mark.empty()) end.mark = self.state.last_mark = fit_note(past.mark);
  self.step.emit(end, turn);
  self.step.events.back().is_past = true;
}

void loan_ended(Machine& self, const Result<std::vector<PastTurn>>& turns) {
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
  for (const PastTurn& turn : std::span(*turns).subspan(known)) recount(self, turn);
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
