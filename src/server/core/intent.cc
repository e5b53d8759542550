// The course of an intent. It is the one operation behind a relaunch, a switch of account, a change
// of model or setup, a loan and the reopening of a crashed agent:
//
//   store it -> end the old process -> its job -> launch -> check -> commit
//                                                                \-> roll back
#include <fmt/format.h>

#include <cmath>

#include "core/session.h"

namespace berth::core {

Session::Verdict Session::on(const Update& update, const std::string& op) {
  if (update.mode) BERTH_TRY(check_mode(*update.mode));
  Intent intent;
  if (update.model != summary_of(state_).model) intent.model = update.model;
  if (update.account != state_.settings.account) intent.account = update.account;
  const bool needs_agent = intent.model || intent.account;
  const auto& pending = state_.intent;
  const bool takes_back =
      !needs_agent && pending &&
      ((update.model && pending->model) || (update.account && pending->account));
  if (needs_agent || (takes_back && pending->stage != Stage::waiting)) {
    BERTH_TRY(check_intent(intent, update.when_idle));
  }
  if (takes_back) drop_intent({ErrorKind::conflict, "the change that was waiting was taken back"});
  if (update.title) set_title(*update.title);
  if (update.mode) state_.mode = mode_for(*update.mode);
  if (update.ask_timeout) {
    state_.settings.ask_timeout = update.ask_timeout;
    asks_.limit(now_.wall + std::llround(*update.ask_timeout * 1000));
  }
  if (needs_agent) intend(std::move(intent));
  if (!needs_agent || !update.wait) return view();
  return wait(op, Until::changed);
}

Session::Verdict Session::on(const Relaunch& relaunch, const std::string& op) {
  const Intent intent{.relaunch = true};
  BERTH_TRY(check_intent(intent, relaunch.when_idle));
  intend(intent);
  if (!relaunch.wait) return view();
  return wait(op, Until::changed);
}

Session::Verdict Session::on(const ChangeSetup& change, const std::string& op) {
  const Intent intent{.setup = true};
  // A session with no process takes it at its next launch.
  const bool relaunches = change.setup && state_.process.phase != Phase::none;
  if (relaunches || (state_.intent && state_.intent->setup))
    BERTH_TRY(check_intent(intent, change.when_idle));
  if (!change.setup) return view();
  step_.next_setup = change.setup;
  if (!relaunches) {
    step_.effects.push_back(Effect::take_setup);
    return view();
}
 intend(intent);
 if (!change.wait) return view();
 return wait(op, Until::changed);
}

Session::Verdict Session::on(const Lend& lend, const std::string& op) {
  const Intent intent{.lend = lend};
  BERTH_TRY(check_intent(intent, false));
  intend(intent);
  return wait(op, Until::changed);
}

Session::Verdict Session::on(const Reclaim&, const std::string& op) {
  if (state_.loan) end_process("");
  return wait(op, Until::changed);
}

Result<> Session::check_intent(const Intent& intent, bool when_idle) const {
  BERTH_TRY(check_open());
  const auto busy = [&](std::string_view remedy) {
    return fail(ErrorKind::busy,
                fmt::format("{} is {}; {}", label_of(state_), name_of(status_of(state_)), remedy));
  };
  if (state_.loan) return busy("quit the agent's own UI first");
  if (state_.intent) return busy("retry once the change that is under way has been made");
  if (state_.life != Life::open) return busy("retry once it is ready");
  if (state_.turn && !when_idle) {
    return busy(intent.lend ? "wait for the turn's end, or stop it"
                            : "stop it, or ask for the change with --when-idle");
  }
  const Capabilities& can = state_.capabilities;
  const bool is_empty = state_.history == History::none;
  const auto cannot = [&](std::string_view what) {
    return fail(ErrorKind::unsupported, fmt::format("{} cannot {}", state_.settings.agent, what));
  };
  if (intent.model && !can.set_model) {
    return cannot("change its model; create a session with that model");
  }
  if (intent.account && !can.switch_account) {
    return cannot("take a conversation to another account; create a session there");
  }
  if (intent.lend && !can.open) return cannot("be opened in a terminal UI of its own");
  if ((intent.relaunch || intent.setup) && !can.resume && !is_empty) {
    return cannot("resume a conversation, so a relaunch would lose it");
  }
  if (!intent.lend || !is_empty) return {};
  return fail(
      ErrorKind::conflict,
      fmt::format("{} has no turn for the agent to open; send a message first", label_of(state_)));
}

void Session::intend(Intent intent) {
  intent.generation = state_.generation;
  state_.intent = std::move(intent);
}

void Session::advance_intent() {
  if (!state_.intent) return;
  Intent& intent = *state_.intent;
  if (intent.generation != state_.generation) {
    drop_intent(
        {ErrorKind::stale,
         fmt::format("a change that was meant for generation {} of {} was refused as unsafe "
                     "at generation {}; ask for it again",
                     intent.generation, label_of(state_), state_.generation)});
    return;
  }
  if (intent.stage == Stage::waiting && (!state_.turn || is_unsent(*state_.turn)))
    begin_intent(intent);
  if (intent.stage != Stage::ending || state_.process.phase != Phase::none) return;
  intent.stage = intent.lend || intent.account ? Stage::preparing : Stage::launching;
}

void Session::begin_intent(Intent& intent) {
  const Phase phase = state_.process.phase;
  if (phase == Phase::launching || phase == Phase::configuring || phase == Phase::draining) return;
  intent.had_process = phase == Phase::ready;
  if (intent.had_process && intent.model && !intent.account) {
    intent.stage = Stage::asked;
    step_.commands.emplace_back(SetModel{intent.model.value_or("")});
    enter(Phase::configuring);
  } else {
    intent.stage = Stage::ending;
    end_process("it was being relaunched");
  }
}

void Session::intent_prepared(const Result<JobResult>& result) {
  Intent& intent = state_.intent.value();
  if (state_.life != Life::open) {
    intent.stage = Stage::waiting;  // Closing drops it.
    return;
  }
  // An agent whose record berth cannot read recounts the turns itself, once it is back.
  if (intent.lend && (result || result.error().kind == ErrorKind::unsupported)) {
    lend(result ? std::get<std::vector<PastTurn>>(*result) : std::vector<PastTurn>());
  } else if (result) {
    intent.stage = Stage::launching;
  } else {
    state_.process.reason = fit_note(result.error().message);
    intent_failed({result.error().kind, state_.process.reason});
  }
}

void Session::lend(const std::vector<PastTurn>& turns) {
  const Lend lender = std::exchange(state_.intent, std::nullopt).value().lend.value();
  state_.loan = Loan{lender, turns.size(), turns.empty() ? "" : turns.back().mark};
  ++state_.generation;
  state_.process = {};
  enter(Phase::external);
}

void Session::intent_launched() {
  if (!state_.intent) return;
  if (state_.intent->stage == Stage::launching) {
    commit_intent();
  } else if (state_.intent->stage == Stage::rolling_back) {
    drop_intent(state_.intent->error.value_or(Error{}));
  }
}

void Session::intent_failed(Error error) {
  Intent& intent = state_.intent.value();
  if (intent.stage == Stage::rolling_back) {
    error.message = fmt::format("{}. Going back failed too: {}",
                                intent.error.value_or(Error{}).message, error.message);
    return drop_intent(std::move(error));
  }
  if (intent.account) {
    const std::string& old = state_.settings.account;
    error.message = fmt::format("{} stays on the account {}: {}", label_of(state_),
                                old.empty() ? "default" : old, error.message);
  }
  if (!intent.had_process || intent.relaunch) return drop_intent(std::move(error));
  intent.stage = Stage::rolling_back;
  intent.error = std::move(error);
}

// The callers get the session from `settle`.
void Session::commit_intent() {
  const Intent intent = std::exchange(state_.intent, std::nullopt).value();
  if (intent.model) state_.model = state_.settings.model = *intent.model;
  if (intent.setup) step_.effects.push_back(Effect::take_setup);
  if (!intent.account) return;
  state_.settings.account = *intent.account;
  // The quota that these speak of was the old account's.
  if (state_.last_error) state_.last_error->resets_at.reset();
  if (!std::exchange(state_.limits, {}).empty()) step_.emit(events::LimitsChanged{});
}

void Session::drop_intent(Error error) {
  if (std::exchange(state_.intent, std::nullopt).value().setup)
    step_.effects.push_back(Effect::drop_setup);
  on(Notice{error.message});
  answer_waiters(Until::changed, fail(std::move(error)));
}

}  // namespace berth::core
