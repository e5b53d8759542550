#include "core/turn.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/checkpoints.h"
#include "core/chores.h"
#include "core/delegation.h"
#include "core/host_tools.h"
#include "core/life.h"
#include "core/model.h"
#include "core/output.h"
#include "core/process.h"
#include "core/recount.h"
#include "schema/schema.h"

namespace berth::core {
namespace {

std::string_view reason_to_hold(Outcome outcome) {
  if (outcome == Outcome::interrupted) return "the turn before it was stopped";
  return outcome == Outcome::lost ? "the turn before it was lost" : "the turn before it failed";
}

std::string about_added_folders(const State& state) {
  std::string text;
  for (const AddedFolder& one : added_folders(state)) {
    text +=
        one.cwd == one.given
            ? fmt::format("This task also covers the folder {}.\n\n", one.cwd)
            : fmt::format("This task also covers {}. Work on that only in its worktree, {}.\n\n",
                          one.given, one.cwd);
  }
  return text;
}

void send_prompt(Machine& self, Turn& turn, const Message& message) {
  Process& process = self.state.process;
  if (process.is_spent) return end_process(self, "it could no longer work");
  if (process.has_old_tools) return give_tools(self, turn);
  if (std::exchange(process.has_old_effort, false)) {
    turn.sets_effort = true;
    self.step.commands.emplace_back(SetEffort{self.state.settings.effort});
    return enter_phase(self, Phase::configuring);
  }
  // A mode is set for each turn that wants one, since an agent may leave it by itself.
  if (turn.mode_state != ModeState::set && (!turn.mode.empty() || process.may_have_a_mode)) {
    turn.mode_state = ModeState::asked;
    process.may_have_a_mode = true;
    self.step.commands.emplace_back(SetMode{turn.mode.empty() ? self.state.first_mode : turn.mode});
    enter_phase(self, Phase::configuring);
    return;
  }
  if (awaits_checkpoint(self, turn)) return;
  process.may_have_a_mode = !turn.mode.empty();
  Prompt prompt{message.id, message.content};
  prompt.content.mode = turn.mode;
  if (!turn.is_command) {
    prompt.content.text.insert(0, self.state.recap);
    if (self.state.history != OnRecord::some)
      prompt.content.text.insert(0, about_added_folders(self.state));
    note_first_message(self, message.content.display_text.value_or(message.content.text));
  }
  // In words, since few agents take a schema, and those only some.
  if ((turn.output_schema = prompt.content.output_schema)) {
    prompt.content.text +=
        fmt::format("\n\nYour last message must be only JSON that fits this JSON Schema:\n{}",
                    print_json(*turn.output_schema));
    self.items.keep_last_text();
  }
  self.step.commands.emplace_back(std::move(prompt));
  self.queue.change(turn.message, MessageState::sent, turn.id);
  if (self.state.history == OnRecord::none) self.state.history = OnRecord::unknown;
}

// A command may leave nothing on record. Only a message that opens a turn carries the recap.
void has_taken(Machine& self, const Turn& turn, const std::string& message) {
  if (turn.is_command) return;
  has_history(self);
  if (!message.empty() && message == turn.message) self.state.recap.clear();
}

void send_steers(Machine& self, const Turn& turn) {
  for (const std::string& id : self.queue.joining(turn.id)) {
    const Message& message = *self.queue.find(id);
    if (message.state != MessageState::queued) continue;
    Steer steer{id, message.content};
    if (!steer.content.mode.empty()) steer.content.mode = turn.mode;
    self.step.commands.emplace_back(std::move(steer));
    self.queue.change(id, MessageState::sent, turn.id);
  }
}

Turn& open_turn(Machine& self, const std::string& message) {
  show_end(self);
  Turn& turn = self.state.turn.emplace(Turn{fmt::format("t{}", ++self.state.turns), message});
  turn.outset = Outset::due;
  turn.began = self.now.wall;
  if (self.state.lead) self.state.items.final_text = FinalText{};
  self.step.emit(events::TurnStarted{.message = message}, turn.id);
  return turn;
}

// Decides about the turn's messages that were sent, and that the agent never showed it had.
void settle_messages(Machine& self, const Turn& turn, Outcome outcome) {
  const auto is_sent = [&](const std::string& id) {
    const Message* message = self.queue.find(id);
    return message != nullptr && message->state == MessageState::sent;
  };
  const bool agent_ended = self.state.process.phase == Phase::none;
  if (is_sent(turn.message)) {
    if (agent_ended) {
      give_up_on(self, turn.message, turn);
    } else {
      self.queue.change(turn.message, MessageState::delivered, turn.id);
    }
  }
  for (const std::string& id : self.queue.joining(turn.id)) {
    if (agent_ended && outcome != Outcome::interrupted && is_sent(id)) {
      give_up_on(self, id, turn);
    } else {
      self.queue.take_back(id);
    }
  }
}

// Sets the turn's output, or says why it has none.
std::optional<Fault> take_output(Turn& turn, const std::string& answer) {
  if (!turn.output_schema) return std::nullopt;
  auto output = answer.size() > kMaxLastTextBytes
                    ? fail(ErrorKind::too_large,
                           fmt::format("the answer is over {} MiB", kMaxLastTextBytes / kMiB))
                    : read_output(*turn.output_schema, answer);
  if (!output) return Fault{Cause::model, fit_note(output.error().message + "; ask again")};
  turn.output = std::move(*output);
  return std::nullopt;
}

}  // namespace

Verdict on(Machine& self, const Stop& stop, const std::string& op) {
  if (stop.chore)
    return stop_chore(self) ? wait_for(self, op, Until::chore_ended) : encode_object(Stopped{});
  if (const auto& ending = self.state.ending;
      ending && (stop.turn.empty() || stop.turn == ending->turn.id)) {
    halt_children(self);
    Verdict verdict = wait_for(self, op, Until::turn_ended);
    show_end(self);
    return verdict;
  }
  if (stop.turn.empty()) open_waiting_turn(self);
  if (!self.state.turn && stop.turn.empty()) {
    const Stopped stopped{.children = halt_children(self)};
    return stop_chore(self) ? wait_for(self, op, Until::chore_ended) : encode_object(stopped);
  }
  if (!self.state.turn) return encode_object(Stopped{});
  if (!stop.turn.empty() && stop.turn != self.state.turn->id) {
    return fail(ErrorKind::stale,
                fmt::format("{} is running turn {}, not {}; nothing was stopped",
                            label_of(self.state), self.state.turn->id, fit_note(stop.turn)));
  }
  halt_children(self);
  Verdict verdict = wait_for(self, op, Until::turn_ended);
  stop_turn(self);
  return verdict;
}

void open_waiting_turn(Machine& self) {
  const Message* next = self.queue.first_queued();
  if (std::exchange(self.state.place, 0) != 0 && next != nullptr && !self.state.turn)
    open_turn(self, next->id);
}

void advance_turn(Machine& self) {
  const std::int64_t place = std::exchange(self.state.place, 0);
  if (self.state.ending || self.state.loan || self.state.restoring || self.state.recounting ||
      (self.state.intent &&
       (self.state.intent->lend || self.state.intent->rewind || self.state.is_behind)))
    return;
  if (!self.state.turn) {
    const Message* next = self.queue.first_queued();
    if (next == nullptr || is_landing(self.state) || self.state.reports.size() >= kMaxOwedReports)
      return;
    if (self.line) self.state.place = self.line(self.state, place);
    if (self.state.place != 0) return;
    Turn& opened = open_turn(self, next->id);
    opened.mode = mode_for(self, next->content.mode);
    opened.is_command = !next->content.command.empty();
    self.state.latest.clear();
  }
  Turn& turn = self.state.turn.value();
  if (turn.stop || turn.finished || self.state.process.phase != Phase::ready) return;
  const Message* message = self.queue.find(turn.message);
  if (message == nullptr) {
    send_steers(self, turn);
  } else if (message->state == MessageState::queued && !awaits_setup(self.state)) {
    send_prompt(self, turn, *message);
  }
}

std::string mode_for(const Machine& self, const std::string& named) {
  if (named.empty()) return self.state.mode;
  return named == kDefaultMode && std::ranges::count(self.state.modes, named) == 0 ? "" : named;
}

void on(Machine& self, const ModeChanged& changed) {
  const auto& turn = self.state.turn;
  if (!turn || is_unsent(self, *turn) || changed.mode.empty() || changed.mode == turn->mode) return;
  if (turn->mode == self.state.mode) self.state.mode.clear();
}

void turn_configured(Machine& self, Turn& turn, const std::string& refusal) {
  const bool was_tools = std::exchange(turn.sets_tools, false);
  const bool was_effort = std::exchange(turn.sets_effort, false);
  if (!was_tools && !was_effort && turn.mode_state != ModeState::asked) return;
  if (!was_tools && !was_effort) turn.mode_state = ModeState::set;
  if (refusal.empty()) return;
  if (was_tools) self.state.process.has_old_tools = true;
  if (was_effort) self.state.process.has_old_effort = true;
  if (turn.stop) return;
  const std::string reason =
      fmt::format("{} refused to change its {}: {}", self.state.settings.agent,
                  was_tools    ? "tools"
                  : was_effort ? "effort"
                               : "mode",
                  fit_note(refusal));
  self.queue.change(turn.message, MessageState::rejected, turn.id, reason);
  end_turn(self, Outcome::failed, Fault{Cause::refusal, reason});
}

bool can_join(const Machine& self, const Content& content) {
  const auto& turn = self.state.turn;
  return self.state.capabilities.steer && turn && !turn->ends_in_silence && !turn->finished &&
         !turn->is_command && content.command.empty() && !content.output_schema &&
         (content.mode.empty() || mode_for(self, content.mode) == turn->mode);
}

Turn& turn_for_output(Machine& self) {
  self.last_output = self.now.steady;
  if (self.state.turn) return *self.state.turn;
  // It goes on by itself, so it does have the message that was in doubt.
  if (self.state.history == OnRecord::unknown) has_history(self);
  Turn& turn = open_turn(self, "");
  turn.ends_in_silence = true;
  return turn;
}

bool is_held_open(const Machine& self) {
  if (!self.state.asks.open.empty() || !self.state.asks.unjudged.empty() ||
      std::ranges::count(self.state.host.calls, false, &HostCall::relayed) > 0)
    return true;
  return self.state.process.has_background &&
         std::ranges::any_of(self.state.items.open, [](const Item& item) {
           return item.kind == ItemKind::tool && !item.subagent.empty();
         });
}

bool is_unsent(const Machine& self, const Turn& turn) {
  const Message* message = self.queue.find(turn.message);
  return message != nullptr && message->state == MessageState::queued;
}

void stop_turn(Machine& self, std::optional<Fault> fault) {
  if (!fault) stop_chore(self);
  if (!self.state.turn) return show_end(self);
  Turn& turn = *self.state.turn;
  const bool is_stopping = turn.stop.has_value();
  if (!is_stopping || turn.stop->concludes)
    turn.stop = Stopping{self.queue.mark(), std::move(fault)};
  if (is_stopping) return;
  if (!turn.stop->fault) self.step.stopped_turn = turn.id;
  if (is_unsent(self, turn)) {
    self.queue.change(turn.message, MessageState::withdrawn, turn.id,
                      "it was stopped before it reached the agent");
    if (!self.state.process.works_unasked || self.state.process.phase == Phase::ending)
      return end_turn(self, Outcome::interrupted);
  }
  // The interrupt goes first, or the agent would take the denials as a cue to try something else.
  self.step.commands.emplace_back(Interrupt{});
  self.asks.deny_all(turn.stop->fault ? By::system : By::stop);
  cancel_tool_calls(self);
  self.stop_deadline = self.now.steady + kStopTimeout;
  self.last_output = self.now.steady;
}

void end_turn(Machine& self, Outcome outcome, std::optional<Fault> fault) {
  if (!self.state.turn) return;
  cancel_tool_calls(self);
  Turn turn = std::move(*self.state.turn);
  self.state.turn.reset();
  const bool may_have_changed_files = owe_last_checkpoint(self, turn);
  self.state.process.works_unasked = false;
  self.stop_deadline.reset();
  if (turn.stop && turn.stop->fault) {
    outcome = Outcome::failed;
    fault = turn.stop->fault;
  } else if (turn.stop && turn.stop->concludes) {
    outcome = Outcome::completed;
  } else if (turn.stop && outcome != Outcome::completed) {
    outcome = Outcome::interrupted;
  }
  self.last_output = self.now.steady;
  // Stray output may be no more than a greeting.
  if (outcome == Outcome::completed && !turn.ends_in_silence) has_taken(self, turn, turn.message);
  title_if_owed(self);
  if (outcome == Outcome::failed) {
    fault = complete_fault(self, fault.value_or(Fault{Cause::model, "the agent gave no reason"}));
    if (fault->cause == Cause::sign_in || fault->cause == Cause::forgotten) spend_process(self);
    add_way_on(self, *fault);
  } else {
    fault.reset();
  }
  self.asks.deny_all(By::system);
  self.items.close(outcome == Outcome::completed ? ItemStatus::completed : ItemStatus::interrupted,
                   turn.id);
  settle_messages(self, turn, outcome);
  const std::string answer = self.items.take_last_text();
  if (outcome == Outcome::completed) fault = take_output(turn, answer);
  if (fault) outcome = Outcome::failed;
  self.state.ending = Ending{turn, outcome, fault};
  if (turn.began) self.state.ending->duration = std::max<Millis>(self.now.wall - *turn.began, 0);
  const bool is_awaited =
      (turn.stop && !turn.stop->fault && !turn.stop->concludes) || self.state.life != Life::open ||
      std::ranges::count(self.state.waiters, Until::turn_ended, &Waiter::until) > 0;
  if (is_awaited || outcome == Outcome::lost || !may_have_changed_files) show_end(self);
}

void show_end(Machine& self, std::size_t files_changed) {
  if (!self.state.ending) return;
  const Ending ending = std::exchange(self.state.ending, std::nullopt).value();
  const auto& [turn, outcome, fault, duration] = ending;
  // A child's reader is its lead.
  if (outcome != Outcome::interrupted && !self.state.lead) self.state.unread = true;
  // Stray output that merely trails off does not make up for a turn that went wrong.
  if (!turn.ends_in_silence || outcome != Outcome::completed || !self.state.last_outcome) {
    self.state.last_outcome = outcome;
    self.state.last_error = fault;
  }
  self.step.emit(events::TurnEnded{outcome, fault, turn.mark, turn.usage, duration, files_changed,
                                   self.state.context, turn.output},
                 turn.id);

  if (outcome != Outcome::completed || turn.is_halted) {
    self.queue.hold(turn.stop ? turn.stop->mark : self.queue.mark(),
                    reason_to_hold(turn.is_halted ? Outcome::interrupted : outcome));
  }
  owe_report(self, ending);
  answer_waiters(self, Until::turn_ended,
                 encode_object(Stopped{turn.id, outcome, {}, self.state.children.working}));
}

void give_up_on(Machine& self, const std::string& message, const Turn& turn) {
  self.queue.change(message, MessageState::unconfirmed, turn.id,
                    "the agent ended before it showed that it had the message");
}

void on(Machine& self, const Delivered& delivered) {
  const Message* message = self.queue.find(delivered.message);
  if (!self.state.turn || message == nullptr || message->state != MessageState::sent) return;
  self.queue.change(delivered.message, MessageState::delivered, self.state.turn->id);
  has_taken(self, *self.state.turn, delivered.message);
}

void has_history(Machine& self) {
  self.state.history = OnRecord::some;
  self.state.origin.reset();
}

void on(Machine& self, const Refused& refused) {
  const Message* message = self.queue.find(refused.message);
  if (!self.state.turn || message == nullptr || message->state != MessageState::sent) return;
  const Turn& turn = *self.state.turn;
  if (turn.message != refused.message) {
    self.queue.take_back(refused.message);
    return;
  }
  self.queue.change(refused.message, turn.stop ? MessageState::withdrawn : MessageState::rejected,
                    turn.id, fit_note(refused.reason));
}

void on(Machine& self, const TurnBegan&) {
  Turn& turn = turn_for_output(self);
  turn.ends_in_silence = turn.finished = false;
  self.state.process.works_unasked = is_unsent(self, turn);
}

void on(Machine& self, const TurnEnded& ended) {
  self.state.process.works_unasked = false;
  // The end of the agent's own work says nothing about a message that it has not been given.
  if (!self.state.turn || is_unsent(self, *self.state.turn)) return;
  // A sub-agent may outlast its parent, and ending the turn would deny what it has asked.
  const auto outlasts = [](const Ask& ask) { return !ask.subagent.empty() || ask.by_message; };
  const bool still_asks = std::ranges::any_of(self.state.asks.open, outlasts) ||
                          std::ranges::any_of(self.state.asks.unjudged, outlasts);
  if (still_asks && ended.outcome == Outcome::completed) {
    self.state.turn->finished = true;
  } else {
    end_turn(self, ended.outcome, ended.fault);
  }
}

void on(Machine& self, const StopConfirmed& confirmed) {
  if (!self.state.turn || !self.state.turn->stop) return;
  end_turn(self, Outcome::interrupted);
  if (confirmed.draining && self.state.process.phase == Phase::ready)
    enter_phase(self, Phase::draining);
}

}  // namespace berth::core
