// What a session takes from its conversation's past: earlier turns, and a title.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "core/session.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxTitleBytes = 200;
constexpr std::size_t kMaxMadeTitleBytes = 60;

}  // namespace

void Session::on(const Recounted& recounted) {
  if (state_.turn && !recounted.turns.empty()) {
    return on(Notice{"A turn that was taken in the agent's own UI is missing here."});
  }
  for (const PastTurn& turn : recounted.turns) recount(turn);
}

void Session::recount(const PastTurn& past) {
  const std::string turn = fmt::format("t{}", ++state_.turns);
  std::span<const PastEntry> entries = past.entries;
  events::TurnStarted start{.past = true};
  if (!entries.empty() && !entries.front().kind) {
    note_first_message(entries.front().text);
    start.message = queue_.recount(entries.front().text, "");
    entries = entries.subspan(1);
  }
  step_.emit(start, turn);
  for (const PastEntry& entry : entries) {
    if (entry.kind) {
      items_.recount(entry, turn);
    } else {
      queue_.recount(entry.text, turn);
    }
  }
  events::TurnEnded end{past.outcome};
  if (past.outcome == Outcome::failed) {
    end.error = complete(past.fault.value_or(Fault{Cause::model, "no reason is on record"}));
  }
  if (!past.mark.empty()) end.mark = state_.last_mark = fit_note(past.mark);
  step_.emit(end, turn);
  step_.events.back().is_past = true;
}

void Session::loan_ended(const Result<std::vector<PastTurn>>& turns) {
  const Loan loan = std::exchange(state_.loan, std::nullopt).value();
  if (state_.life == Life::open) intend({.relaunch = true});
  state_.is_behind = !turns && turns.error().kind == ErrorKind::unsupported;
  if (state_.is_behind) return;
  if (!turns)
    return on(
        Notice{"What was said in the agent's own UI is missing here: " + turns.error().message});
  std::size_t known = std::min(loan.turns, turns->size());
  if (known < loan.turns ||
      (known > 0 && !loan.mark.empty() && turns->at(known - 1).mark != loan.mark)) {
    on(Notice{
        "The agent's own UI changed earlier turns, so the agent may not know all of the above."});
    if (known > 0) --known;
  }
  if (known < turns->size()) has_history();
  for (const PastTurn& turn : std::span(*turns).subspan(known)) recount(turn);
}

void Session::set_title(const std::string& title) {
  state_.settings.title = title;
  const bool is_live = state_.process.was_ready && state_.process.phase != Phase::ending;
  if (is_live && !title.empty()) step_.commands.emplace_back(SetTitle{title});
}

void Session::on(const Titled& titled) {
  if (!summary_of(state_).title) state_.own_title = headline(titled.title, kMaxTitleBytes);
}

void Session::note_first_message(std::string_view text) {
  if (state_.first_message.empty() && !summary_of(state_).title) {
    state_.first_message = headline(text, kMaxMadeTitleBytes);
  }
}

// By now the agent has had its chance to give one.
void Session::title_if_owed() { on(Titled{std::exchange(state_.first_message, "")}); }

}  // namespace berth::core
