// The course of the agent's process. There is never more than one: the next generation launches
// only after the last is proven gone.
#include <fmt/format.h>

#include "base/text.h"
#include "core/session.h"

namespace berth::core {
namespace {

constexpr const char* kStoppedUnstored = "it was stopped while the journal was unwritable";
constexpr std::size_t kMaxIdBytes = 1024;

std::string how_it_ended(const Gone& gone) {
  if (gone.lost) return "was lost with its keeper";
  if (gone.signal) return fmt::format("was killed by signal {}", *gone.signal);
  return gone.code ? fmt::format("exited with status {}", *gone.code) : "ended";
}

Fault exit_fault(Cause cause, std::string message, const Gone& gone) {
  const std::string_view tail = trim(gone.stderr);
  if (!tail.empty()) message += fmt::format(": {}", tail);
  return {.cause = cause,
          .message = std::move(message),
          .exit_code = gone.code,
          .signal = gone.signal,
          .stderr = gone.stderr};
}

}  // namespace

void Session::enter(Phase phase) {
  state_.process.phase = phase;
  switch (phase) {
    case Phase::none:
    case Phase::external:
    case Phase::ready: phase_deadline_.reset(); break;
    case Phase::launching:
    case Phase::configuring: phase_deadline_ = now_.steady + kLaunchTimeout; break;
    case Phase::draining: phase_deadline_ = now_.steady + kStopTimeout; break;
    case Phase::ending: phase_deadline_ = now_.steady + kEndTreeTimeout; break;
  }
}

void Session::launch() {
  if (state_.intent && state_.intent->generation == state_.generation) ++state_.intent->generation;
  ++state_.generation;
  state_.process = {};
  if (state_.turn) {
    state_.turn->mode_state = ModeState::unset;
    state_.turn->sets_tools = false;
  }
  enter(Phase::launching);
  step_.effects.push_back(Effect::launch);
}

void Session::end_process(std::string reason) {
  if (state_.process.phase == Phase::none || state_.process.phase == Phase::ending) return;
  state_.process.reason = std::move(reason);
  enter(Phase::ending);
}

void Session::process_timed_out() {
  const std::string& agent = state_.settings.agent;
  switch (state_.process.phase) {
    case Phase::launching:
    case Phase::configuring:
      on(LaunchFailed{
          {Cause::launch, fmt::format("{} was not ready after {} s; check that it starts by itself",
                                      agent, kLaunchTimeout / 1000)}});
      break;
    case Phase::draining: end_process("it did not wind down after Stop, and was ended"); break;
    case Phase::ending: step_.effects.push_back(Effect::sweep); break;
    case Phase::none:
    case Phase::external:
    case Phase::ready: break;
  }
}

void Session::give_up(LaunchFailed failure, Time now) {
  now_ = now;
  if (state_.process.phase != Phase::none && !state_.process.failure) on(failure);
  settle();
}

void Session::tree_is_ending(Time now) {
  now_ = now;
  if (state_.process.was_ready) end_process(kStoppedUnstored);
  settle();
}

void Session::on(const LaunchFailed& failure) {
  LaunchFailed kept = failure;
  kept.fault = complete(failure.fault);
  end_process(kept.fault.message);
  state_.process.failure = std::move(kept);
}

void Session::on(const Ready& ready) {
  if (state_.process.phase != Phase::launching) return;
  const auto refuse = [&](const std::string& problem) {
    on(LaunchFailed{{Cause::launch, fmt::format("{} {}", state_.settings.agent, problem)}});
  };
  if (ready.conversation.empty() || ready.conversation.size() > kMaxIdBytes) {
    refuse("named no usable conversation; check its protocol in the config");
    return;
  }
  if (state_.history != History::none && ready.conversation != state_.conversation) {
    refuse(fmt::format("opened conversation {} in place of {}, and would not know its history",
                       ready.conversation, state_.conversation));
    return;
  }
  if (state_.settings.relay && !ready.capabilities.relay) {
    return on(LaunchFailed{
        {Cause::launch, fmt::format("berth cannot relay the protocol of {}; leave relay out",
                                    state_.settings.agent)},
        ErrorKind::unsupported});
  }
  const std::string wanted = settings_to_launch(state_).model;
  if (!wanted.empty() && !ready.model.empty() && ready.model != wanted) {
    refuse(fmt::format("chose the model {} in place of {}; ask for a model that it offers",
                       fit_note(ready.model), wanted));
    return;
  }
  if (state_.origin && state_.history == History::none) {
    if (ready.conversation == state_.origin->conversation) {
      refuse("opened the parent's conversation in place of a fork of it");
      return;
    }
    if (!ready.is_unstored) state_.history = History::unknown;
    state_.origin->whole = false;  // The parent may go on from here.
  }
  state_.conversation = ready.conversation;
  if (!ready.model.empty()) state_.model = fit_note(ready.model);
  state_.capabilities = ready.capabilities;
  state_.host.support = ready.tools;
  if (ready.tools.taken == ToolsTaken::any_time)
    state_.process.has_old_tools = !state_.host.tools.empty();
  state_.modes = ready.modes;
  if (state_.first_mode.empty()) state_.first_mode = ready.mode;
  state_.process.may_have_a_mode = !ready.mode.empty() && ready.mode != state_.first_mode;
  state_.process.was_ready = true;
  state_.is_behind = false;
  if (state_.life == Life::creating || state_.life == Life::restoring) state_.life = Life::open;
  enter(Phase::ready);
  last_output_ = now_.steady;
  if (!state_.settings.title.empty()) step_.commands.emplace_back(SetTitle{state_.settings.title});
  if (!state_.turn) title_if_owed();
  intent_launched();
}

void Session::on(const Background& background) {
  if (std::exchange(state_.process.has_background, background.busy)) last_output_ = now_.steady;
}

std::optional<Millis> Session::parking_time() const {
  const Process& process = state_.process;
  const bool can_wake = state_.capabilities.resume || state_.history == History::none;
  if (!process.park_after || process.phase != Phase::ready || state_.turn || state_.intent ||
      process.has_background || !can_wake || !state_.waiters.empty()) {
    return std::nullopt;
  }
  return last_output_ + *process.park_after;
}

void Session::on(const Configured& configured) {
  if (state_.process.phase != Phase::configuring) return;
  enter(Phase::ready);
  if (state_.intent && state_.intent->stage == Stage::asked) {
    if (configured.refusal.empty()) return commit_intent();
    drop_intent({ErrorKind::agent,
                 fmt::format("{} refused the model {}, with {}; `berth models {}` lists its models",
                             state_.settings.agent, state_.intent->model.value_or(""),
                             fit_note(configured.refusal), state_.settings.agent)});
  } else if (state_.turn) {
    turn_configured(*state_.turn, configured.refusal);
  }
}

void Session::on(const Drained&) {
  if (state_.process.phase == Phase::draining) enter(Phase::ready);
}

void Session::gone(const Gone& gone, Time now) {
  now_ = now;
  if (state_.process.phase == Phase::none) return;
  const Process process = std::exchange(state_.process, {});
  state_.process.reason = process.reason;
  state_.asks.allowed.clear();
  drop_relays(!process.was_ready && !gone.unstarted);
  enter(Phase::none);
  for (const std::string& id : gone.unwritten) {
    if (state_.turn && !state_.turn->stop && queue_.find(id) != nullptr) queue_.take_back(id);
  }
  if (state_.loan) {
    state_.process.reason = "it is back from the agent's own UI";
  } else if (process.was_ready) {
    agent_ended(process, gone);
  } else if (process.failure ||
             (process.phase == Phase::launching && !gone.unstarted && !gone.requested)) {
    // One that was ended by a close that could not be stored did not fail, and is repeated.
    launch_ended(process, gone);
  }
  step_.commands.clear();
  settle();
}

void Session::launch_ended(const Process& process, const Gone& gone) {
  const std::string message =
      fmt::format("{} {} before it was ready", state_.settings.agent, how_it_ended(gone));
  const LaunchFailed failure =
      process.failure.value_or(LaunchFailed{complete(exit_fault(Cause::launch, message, gone))});
  if (failure.no_conversation && state_.history == History::unknown) {
    if (!state_.origin) {
      on(Notice{"The agent has no record of the first message, so a new conversation begins."});
    }
    state_.history = History::none;
    return;
  }

  state_.process.reason = failure.fault.message;
  if (state_.intent && state_.intent->stage >= Stage::launching) {
    intent_failed({failure.kind, failure.fault.message});
    return;
  }
  if (!state_.turn) on(Notice{failure.fault.message});
  end_turn(gone.lost && !process.failure ? Outcome::lost : Outcome::failed, failure.fault);
  if (state_.worktree && (state_.life == Life::creating || state_.life == Life::restoring)) {
    // The caller hears of it once nothing is left.
    state_.worktree->failure = Error{failure.kind, failure.fault.message};
    const bool is_kept = state_.life == Life::restoring || queue_.count(MessageState::held) > 0;
    state_.life = is_kept ? Life::closing : Life::deleting;
    return;
  }
  answer_waiters(Until::ready, fail(failure.kind, failure.fault.message));
  if (state_.life == Life::restoring) state_.life = Life::closed;
  if (state_.life == Life::creating) {
    // It stays only to show what became of a message that somebody sent it meanwhile.
    state_.life = queue_.count(MessageState::held) == 0 ? Life::deleted : Life::open;
  }
}

void Session::agent_ended(const Process& process, const Gone& gone) {
  const bool expected = process.phase == Phase::ending || gone.requested;
  const std::string message = fmt::format("{} {}", state_.settings.agent, how_it_ended(gone));
  const Fault fault =
      process.failure ? process.failure->fault : complete(exit_fault(Cause::exit, message, gone));
  if (process.reason.empty()) {
    // Only a Stop that could not be stored ends a tree and leaves no reason.
    state_.process.reason = expected ? kStoppedUnstored : message;
  }

  if (state_.intent && state_.intent->stage == Stage::asked) {
    drop_intent({ErrorKind::agent, fault.message});
  }

  // A stopped turn gives its steers back, but the output that was lost may have shown them taken.
  if (state_.turn && state_.turn->stop && (gone.lost || process.failure)) {
    for (const std::string& id : queue_.joining(state_.turn->id)) {
      if (queue_.find(id)->state == MessageState::sent) give_up_on(id, *state_.turn);
    }
  }

  // A turn that the old process never saw goes on in the next one.
  const bool has_turn = state_.turn && (!is_unsent(*state_.turn) || !expected || process.failure);
  if (!has_turn) {
    if (state_.turn) items_.close(ItemStatus::interrupted, state_.turn->id);
    asks_.deny_all(By::system);
    if (!expected || process.failure) on(Notice{fault.message});
  } else if (expected && !process.failure && !gone.lost) {
    end_turn(Outcome::interrupted);
  } else {
    end_turn(gone.lost && !process.failure ? Outcome::lost : Outcome::failed, fault);
  }
  if (!expected && !gone.lost && state_.life == Life::open) reopen_once();
}

void Session::reopen_once() {
  const auto previous = std::exchange(state_.last_crash, now_.wall);
  if (previous && now_.wall - *previous < kCrashWindow) {
    state_.process.reason += ", its second crash within a minute; the next message tries again";
  } else if (!state_.intent && (state_.capabilities.resume || state_.history == History::none)) {
    intend({.relaunch = true});
  }
}

}  // namespace berth::core
