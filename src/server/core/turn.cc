// The course of a turn: it opens, gets its message and the agent's output, and ends exactly once.
#include <fmt/format.h>

#include <algorithm>

#include "core/session.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxLimits = 16;

std::string_view reason_to_hold(Outcome outcome) {
  if (outcome == Outcome::interrupted) return "the turn before it was stopped";
  return outcome == Outcome::lost ? "the turn before it was lost" : "the turn before it failed";
}

}  // namespace

void Session::advance_turn() {
  if (state_.loan || (state_.intent && (state_.intent->lend || state_.is_behind))) return;
  if (!state_.turn) {
    const Message* next = queue_.first_queued();
    if (next == nullptr) return;
    open_turn(next->id).mode = mode_for(next->content.mode);
  }
  Turn& turn = state_.turn.value();
  if (turn.stop || turn.finished || state_.process.phase != Phase::ready) return;
  const Message* message = queue_.find(turn.message);
  if (message == nullptr) {
    send_steers(turn);
  } else if (message->state == MessageState::queued) {
    send_prompt(turn, *message);
  }
}

// Empty for the one that the agent starts in.
std::string Session::mode_for(const std::string& named) const {
  if (named.empty()) return state_.mode;
  return named == kDefaultMode && std::ranges::count(state_.modes, named) == 0 ? "" : named;
}

// The agent has left the session's mode, as on the approval of a plan. The mode that it chose lasts
// only for this turn, since it may allow more than the user has.
void Session::on(const ModeChanged& changed) {
  const auto& turn = state_.turn;
  if (!turn || is_unsent(*turn) || changed.mode.empty() || changed.mode == turn->mode) return;
  if (turn->mode == state_.mode) state_.mode.clear();
}

void Session::send_prompt(Turn& turn, const Message& message) {
  Process& process = state_.process;
  if (process.has_old_tools) return give_tools(turn);
  // A mode is set for each turn that wants one, since an agent may leave it by itself.
  if (turn.mode_state != ModeState::set && (!turn.mode.empty() || process.may_have_a_mode)) {
    turn.mode_state = ModeState::asked;
    process.may_have_a_mode = true;
    step_.commands.emplace_back(SetMode{turn.mode.empty() ? state_.first_mode : turn.mode});
    enter(Phase::configuring);
    return;
  }
  process.may_have_a_mode = !turn.mode.empty();
  Prompt prompt{message.id, message.content};
  prompt.content.mode = turn.mode;
  step_.commands.emplace_back(std::move(prompt));
  note_first_message(message.content.display_text.value_or(message.content.text));
  queue_.change(turn.message, MessageState::sent, turn.id);
  if (state_.history == History::none) state_.history = History::unknown;
}

void Session::turn_configured(Turn& turn, const std::string& refusal) {
  const bool was_tools = std::exchange(turn.sets_tools, false);
  if (!was_tools && turn.mode_state != ModeState::asked) return;
  if (!was_tools) turn.mode_state = ModeState::set;
  if (refusal.empty()) return;
  if (was_tools) state_.process.has_old_tools = true;
  if (turn.stop) return;
  const std::string reason = fmt::format("{} refused to change its {}: {}", state_.settings.agent,
                                         was_tools ? "tools" : "mode", fit_note(refusal));
  queue_.change(turn.message, MessageState::rejected, turn.id, reason);
  end_turn(Outcome::failed, Fault{Cause::refusal, reason});
}

bool Session::can_join(const Content& content) const {
  const auto& turn = state_.turn;
  return state_.capabilities.steer && turn && !turn->ends_in_silence && !turn->finished &&
         (content.mode.empty() || mode_for(content.mode) == turn->mode);
}

void Session::send_steers(const Turn& turn) {
  for (const std::string& id : queue_.joining(turn.id)) {
    const Message& message = *queue_.find(id);
    if (message.state != MessageState::queued) continue;
    Steer steer{id, message.content};
    if (!steer.content.mode.empty()) steer.content.mode = turn.mode;
    step_.commands.emplace_back(std::move(steer));
    queue_.change(id, MessageState::sent, turn.id);
  }
}

Turn& Session::open_turn(const std::string& message) {
  Turn& turn = state_.turn.emplace(Turn{fmt::format("t{}", ++state_.turns), message});
  step_.emit(events::TurnStarted{.message = message}, turn.id);
  return turn;
}

Turn& Session::turn_for_output() {
  last_output_ = now_.steady;
  if (state_.turn) return *state_.turn;
  Turn& turn = open_turn("");
  turn.ends_in_silence = true;
  return turn;
}

// Whether a turn with no end of its own to wait for has to stay, so that what is going on in it can
// still be answered or stopped.
bool Session::is_held_open() const {
  if (!state_.asks.open.empty() ||
      std::ranges::count(state_.host.calls, false, &HostCall::relayed) > 0)
    return true;
  return state_.process.has_background &&
         std::ranges::any_of(state_.items.open, [](const Item& item) {
           return item.kind == ItemKind::tool && !item.subagent.empty();
         });
}

bool Session::is_unsent(const Turn& turn) const {
  const Message* message = queue_.find(turn.message);
  return message != nullptr && message->state == MessageState::queued;
}

void Session::stop_turn(std::optional<Fault> fault) {
  if (!state_.turn) return;
  Turn& turn = *state_.turn;
  const bool is_stopping = turn.stop.has_value();
  if (!is_stopping || turn.stop->concludes) turn.stop = Stopping{queue_.mark(), std::move(fault)};
  if (is_stopping) return;
  if (!turn.stop->fault) step_.stopped_turn = turn.id;
  if (is_unsent(turn)) {
    queue_.change(turn.message, MessageState::withdrawn, turn.id,
                  "it was stopped before it reached the agent");
    if (!state_.process.works_unasked || state_.process.phase == Phase::ending)
      return end_turn(Outcome::interrupted);
  }
  // The interrupt goes first, or the agent would take the denials as a cue to try something else.
  step_.commands.emplace_back(Interrupt{});
  asks_.deny_all(turn.stop->fault ? By::system : By::stop);
  cancel_tool_calls();
  stop_deadline_ = now_.steady + kStopTimeout;
  last_output_ = now_.steady;
}

void Session::end_turn(Outcome outcome, std::optional<Fault> fault) {
  if (!state_.turn) return;
  cancel_tool_calls();
  const Turn turn = std::move(*state_.turn);
  state_.turn.reset();
  state_.process.works_unasked = false;
  stop_deadline_.reset();
  if (turn.stop && turn.stop->fault) {
    outcome = Outcome::failed;
    fault = turn.stop->fault;
  } else if (turn.stop && turn.stop->concludes) {
    outcome = Outcome::completed;
  } else if (turn.stop && outcome != Outcome::completed) {
    outcome = Outcome::interrupted;
  }
  last_output_ = now_.steady;
  if (outcome == Outcome::completed) has_history();
  if (outcome != Outcome::interrupted) state_.unread = true;
  title_if_owed();
  if (outcome == Outcome::failed) {
    fault = complete(fault.value_or(Fault{Cause::model, "the agent gave no reason"}));
  } else {
    fault.reset();
  }
  // Stray output that merely trails off does not make up for a turn that went wrong.
  if (!turn.ends_in_silence || outcome != Outcome::completed || !state_.last_outcome) {
    state_.last_outcome = outcome;
    state_.last_error = fault;
  }

  asks_.deny_all(By::system);
  items_.close(outcome == Outcome::completed ? ItemStatus::completed : ItemStatus::interrupted,
               turn.id);
  settle_messages(turn, outcome);
  step_.emit(events::TurnEnded{outcome, fault, turn.mark, turn.usage}, turn.id);

  if (outcome != Outcome::completed) {
    queue_.hold(turn.stop ? turn.stop->mark : queue_.mark(), reason_to_hold(outcome));
  }
  answer_waiters(Until::turn_ended, encode_object(Stopped{turn.id, outcome}));
}

// Decides about the turn's messages that were sent, and that the agent never showed it had.
void Session::settle_messages(const Turn& turn, Outcome outcome) {
  const auto is_sent = [this](const std::string& id) {
    const Message* message = queue_.find(id);
    return message != nullptr && message->state == MessageState::sent;
  };
  const bool agent_ended = state_.process.phase == Phase::none;
  if (is_sent(turn.message)) {
    if (agent_ended) {
      give_up_on(turn.message, turn);
    } else {
      queue_.change(turn.message, MessageState::delivered, turn.id);
    }
  }
  for (const std::string& id : queue_.joining(turn.id)) {
    if (agent_ended && outcome != Outcome::interrupted && is_sent(id)) {
      give_up_on(id, turn);
    } else {
      queue_.take_back(id);
    }
  }
}

void Session::give_up_on(const std::string& message, const Turn& turn) {
  queue_.change(message, MessageState::unconfirmed, turn.id,
                "the agent ended before it showed that it had the message");
}

// Makes a fault fit for storing, and gives a spent quota its reset time.
Fault Session::complete(Fault fault) const {
  fault.message = fit_note(fault.message);
  if ((fault.cause != Cause::quota && fault.cause != Cause::rate_limit) || fault.resets_at)
    return fault;
  for (const Limit& limit : state_.limits) {
    if (limit.used_percent >= 100) fault.resets_at = std::max(fault.resets_at, limit.resets_at);
  }
  return fault;
}

void Session::frame_too_large(Time now) {
  now_ = now;
  const Fault fault{Cause::too_large,
                    fmt::format("the agent wrote a frame larger than {} MiB, deeper than {} "
                                "levels or with too many values, which was skipped; "
                                "ask it for less output at a time",
                                kMaxFrameBytes / kMiB, kMaxFrameDepth)};
  if (state_.process.phase == Phase::launching) {
    on(LaunchFailed{fault});
  } else if (state_.turn && !state_.turn->stop && !is_unsent(*state_.turn)) {
    stop_turn(fault);
  } else {
    on(Notice{fault.message});
  }
  settle();
}

void Session::on(const Delivered& delivered) {
  const Message* message = queue_.find(delivered.message);
  if (!state_.turn || message == nullptr || message->state != MessageState::sent) return;
  queue_.change(delivered.message, MessageState::delivered, state_.turn->id);
  has_history();
}

void Session::has_history() {
  state_.history = History::some;
  state_.origin.reset();
}

void Session::on(const Marked& marked) {
  if (state_.turn) state_.last_mark = state_.turn->mark = fit_note(marked.mark);
}

void Session::on(const Refused& refused) {
  const Message* message = queue_.find(refused.message);
  if (!state_.turn || message == nullptr || message->state != MessageState::sent) return;
  const Turn& turn = *state_.turn;
  if (turn.message != refused.message) {
    queue_.take_back(refused.message);
    return;
  }
  queue_.change(refused.message, turn.stop ? MessageState::withdrawn : MessageState::rejected,
                turn.id, fit_note(refused.reason));
}

void Session::on(const TurnBegan&) {
  Turn& turn = turn_for_output();
  turn.ends_in_silence = turn.finished = false;
  state_.process.works_unasked = is_unsent(turn);
}

void Session::on(const TurnEnded& ended) {
  state_.process.works_unasked = false;
  // The end of the agent's own work says nothing about a message that it has not been given.
  if (!state_.turn || is_unsent(*state_.turn)) return;
  // A sub-agent may outlast its parent, and ending the turn would deny what it has asked.
  const bool subagent_asks =
      std::ranges::any_of(state_.asks.open, [](const Ask& ask) { return !ask.subagent.empty(); });
  if (subagent_asks && ended.outcome == Outcome::completed) {
    state_.turn->finished = true;
  } else {
    end_turn(ended.outcome, ended.fault);
  }
}

void Session::on(const StopConfirmed& confirmed) {
  if (!state_.turn || !state_.turn->stop) return;
  end_turn(Outcome::interrupted);
  if (confirmed.draining && state_.process.phase == Phase::ready) enter(Phase::draining);
}

void Session::on(const ItemDelta& delta) {
  if (!delta.text.empty()) items_.append(delta, turn_for_output().id);
  if (delta.kind != ItemKind::tool) conclude();
}

void Session::on(const ItemChanged& change) {
  if (!items_.matters(change)) return;
  // What berth does not know may be mere news from a newer agent, so it is no sign of work.
  const bool is_news = !state_.turn && change.kind == ItemKind::other && change.status;
  items_.change(change, is_news ? "" : turn_for_output().id);
  if (change.status && change.kind == ItemKind::tool) conclude();
}

void Session::on(const AskRaised& raised) {
  const Turn& turn = turn_for_output();
  asks_.raise(raised, {.turn = turn.id,
                       .cwd = state_.settings.cwd,
                       .now = now_.wall,
                       .approvals = state_.settings.approvals,
                       .timeout_seconds = state_.settings.ask_timeout,
                       .stopping = turn.stop || state_.process.phase == Phase::ending,
                       .item = items_.find(raised.item)});
}

void Session::on(const AskWithdrawn& withdrawn) { asks_.withdraw(withdrawn.key); }

void Session::on(const Used& used) {
  if (!state_.turn) return;
  Usage total = state_.turn->usage.value_or(Usage{});
  total.add(used.usage);
  if (!encode_object(total).empty()) state_.turn->usage = total;
}

void Session::on(const LimitsChanged& changed) {
  std::vector<Limit> limits = state_.limits;
  for (Limit limit : changed.limits) {
    limit.name = fit_note(limit.name);
    const auto known = std::ranges::find(limits, limit.name, &Limit::name);
    if (known != limits.end()) {
      *known = std::move(limit);
    } else if (limits.size() < kMaxLimits) {
      limits.push_back(std::move(limit));
    }
  }
  if (limits == state_.limits) return;
  state_.limits = std::move(limits);
  step_.emit(events::LimitsChanged{state_.limits});
}

void Session::on(const Notice& notice) {
  step_.emit(events::Notice{fit_note(notice.text)}, state_.turn ? state_.turn->id : "",
             notice.subagent);
}

}  // namespace berth::core
