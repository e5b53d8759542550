#include "core/session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxLatestBytes = 200;

Result<> check_attachment(const Attachment& attachment, const State& state) {
  const auto refuse = [&](std::string_view what) {
    return fail(ErrorKind::unsupported, fmt::format("{} takes no {}; send the message without it",
                                                    state.settings.agent, what));
  };
  if (attachment.is_image()) return state.capabilities.images ? Result<>() : refuse("images");
  if (!state.capabilities.files) return refuse("attached files");
  if (attachment.type == AttachmentType::blob &&
      !is_utf8(from_base64(attachment.data).value_or(""))) {
    return fail(ErrorKind::unsupported,
                "a blob must be an image or text; save this one and attach it as a file");
  }
  return {};
}

}  // namespace

Session::Session(State state, std::vector<Message> messages, Time now)
    : state_(std::move(state)),
      queue_(state_.queue, std::move(messages), step_),
      items_(state_.items, step_),
      asks_(state_.asks, step_),
      now_(now),
      last_output_(now.steady) {
  if (state_.generation > 0) announced_ = summary_of(state_);
  if (state_.turn && state_.turn->stop) stop_deadline_ = now.steady + kStopTimeout;
  enter(state_.process.phase);
}

void Session::recall(const Event& event) {
  items_.recall(event);
  asks_.recall(event);
}

void Session::call(const Call& call, Time now) {
  now_ = now;
  asks_.expire(now.wall);  // A late answer must not win because its tick is later still.
  const bool is_urgent =
      std::visit([]<class Params>(const Params&) { return kIsUrgent<Params>; }, call.action);
  Verdict verdict;
  if (const Result<> current = check_generation(state_, call.if_generation); !current) {
    verdict = fail(current.error());
  } else if (state_.waiters.size() >= kMaxWaitingCalls && !is_urgent) {
    verdict = fail(ErrorKind::busy, fmt::format("{} calls are waiting on {}; retry when they end",
                                                kMaxWaitingCalls, label_of(state_)));
  } else {
    verdict = std::visit([&](const auto& action) { return on(action, call.op); }, call.action);
  }
  if (!verdict) {
    step_.replies.push_back({call.op, fail(verdict.error())});
  } else if (auto& result = *verdict) {
    step_.replies.push_back({call.op, std::move(*result)});
  }
  settle();
}

void Session::report(std::span<const Report> reports, Time now) {
  now_ = now;
  const std::size_t first_event = step_.events.size();
  for (const Report& report : reports) {
    if (state_.process.phase == Phase::none || state_.process.failure) break;
    // The last words of a process that is being ended between turns are no turn.
    if (state_.process.phase == Phase::ending && (!state_.turn || is_unsent(*state_.turn))) break;
    std::visit([this](const auto& fact) { on(fact); }, report);
  }
  note_latest(first_event);
  settle();
}

void Session::job_ended(const Result<JobResult>& result, Time now) {
  now_ = now;
  const Job job = job_of(state_).value();
  if (job == Job::make_worktree || job == Job::return_worktree) {
    worktree_changed(result.map([](const JobResult& made) { return std::get<Worktree>(made); }));
  } else if (state_.loan) {
    loan_ended(
        result.map([](const JobResult& read) { return std::get<std::vector<PastTurn>>(read); }));
  } else {
    intent_prepared(result);
  }
  settle();
}

void Session::tick(Time now) {
  now_ = now;
  const auto take_if_due = [&](std::optional<Millis>& deadline) {
    return deadline && *deadline <= now.steady && std::exchange(deadline, std::nullopt);
  };
  if (const auto expiry = asks_.next_expiry(); expiry && *expiry <= now.wall) {
    asks_.expire(now.wall);
    last_output_ = now.steady;
  }
  if (state_.turn && state_.turn->ends_in_silence && !is_held_open() &&
      last_output_ + kSilence <= now.steady) {
    end_turn(state_.turn->stop ? Outcome::interrupted : Outcome::completed);
  }
  if (const auto release = queue_.next_release(); release && *release <= now.wall && check_open()) {
    queue_.resume(now.wall);
  }
  if (const auto parking = parking_time(); parking && *parking <= now.steady) {
    end_process("it was idle; the next message wakes it");
  }
  end_calls_if([&](const HostCall& call) { return call.gives_up && *call.gives_up <= now.steady; },
               CallStatus::failed,
               "The program that answers this has gone. It may or may not have run.");
  if (take_if_due(stop_deadline_)) end_process("it did not confirm Stop in time, and was ended");
  if (take_if_due(phase_deadline_)) process_timed_out();
  settle();
}

std::optional<Millis> Session::steady_deadline() const {
  auto deadline = earliest(earliest(phase_deadline_, stop_deadline_), parking_time());
  for (const HostCall& call : state_.host.calls) deadline = earliest(deadline, call.gives_up);
  if (!state_.turn || !state_.turn->ends_in_silence || is_held_open()) return deadline;
  return earliest(deadline, last_output_ + kSilence);
}

std::optional<Millis> Session::wall_deadline() const {
  const bool takes_messages = state_.life == Life::open;
  return earliest(asks_.next_expiry(), takes_messages ? queue_.next_release() : std::nullopt);
}

Session::Verdict Session::on(const Start& start, const std::string& op) {
  state_.created = state_.changed = now_.wall;
  on(Titled{start.title});
  for (const PastTurn& turn : start.past) recount(turn);
  return wait(op, Until::ready);
}

Session::Verdict Session::on(const Send& send, const std::string&) {
  BERTH_TRY(check_open());
  BERTH_TRY(check_supported(send));
  if (!send.if_turn.empty()) BERTH_TRY(check_turn(send.if_turn));
  BERTH_TRY(queue_.check(send));
  const auto until = reset_time(send);
  BERTH_TRY(until);
  if (send.delivery == Delivery::interrupt) stop_turn();
  state_.unread = false;
  return accept(static_cast<const Content&>(send), send.delivery, *until);
}

// Nothing if the message need not wait.
Result<std::optional<Millis>> Session::reset_time(const Send& send) const {
  if (!send.at_reset) return std::nullopt;
  if (send.delivery != Delivery::queue) {
    return fail(ErrorKind::invalid,
                "a message that waits for a reset can neither steer nor interrupt");
  }
  const auto time = state_.last_error ? state_.last_error->resets_at : std::nullopt;
  if (time) return time > now_.wall ? time : std::nullopt;
  return fail(ErrorKind::conflict,
              fmt::format("the last turn of {} did not fail on a quota with a known reset time; "
                          "send the message without waiting for one",
                          label_of(state_)));
}

Session::Verdict Session::on(const Edit& edit, const std::string&) {
  if (trim(edit.text).empty()) {
    return fail(ErrorKind::invalid, "the new text is empty; remove the message instead");
  }
  BERTH_TRY(queue_.edit(edit.message, edit.text));
  return encode_object(MessageId{edit.message});
}

Session::Verdict Session::on(const Withdraw& withdraw, const std::string&) {
  BERTH_TRY(queue_.find_waiting(withdraw.message));
  if (state_.turn && state_.turn->message == withdraw.message) {
    stop_turn();
  } else {
    queue_.change(withdraw.message, MessageState::withdrawn);
  }
  return encode_object(MessageId{withdraw.message});
}

Session::Verdict Session::on(const Cancel& cancel, const std::string& op) {
  const auto& turn = state_.turn;
  bool stops = turn && turn->message.empty() && cancel.unprompted;
  for (const std::string& id : cancel.messages) {
    if (turn && turn->message == id) {
      stops = true;
    } else {
      queue_.cancel(id);
    }
  }
  return stops ? on(Stop{}, op) : encode_object(Stopped{});
}

Session::Verdict Session::on(const ResumeQueue&, const std::string&) {
  BERTH_TRY(check_open());
  return encode_object(MessageIds{queue_.resume()});
}

Session::Verdict Session::on(const Stop& stop, const std::string& op) {
  if (!state_.turn) return encode_object(Stopped{});
  if (!stop.turn.empty() && stop.turn != state_.turn->id) {
    return fail(ErrorKind::stale,
                fmt::format("{} is running turn {}, not {}; nothing was stopped", label_of(state_),
                            state_.turn->id, fit_note(stop.turn)));
  }
  Verdict verdict = wait(op, Until::turn_ended);
  stop_turn();
  return verdict;
}

Session::Verdict Session::on(const Answer& answer, const std::string&) {
  const auto ask = asks_.check(answer);
  BERTH_TRY(ask);
  const bool is_denial = answer.decision == Decision::deny;
  if (!is_denial && !answer.reason.empty()) {
    return fail(ErrorKind::invalid, "only a denial takes a reason; send the text as a message");
  }
  if (!answer.reason.empty() && !state_.capabilities.deny_reason && !is_own((*ask)->key)) {
    // The reason goes as a message, and ahead of the denial so that the model gets both at once.
    Content content{.text = fmt::format("The user denied \"{}\", and said: {}",
                                        View((*ask)->data.at("title")).text(), answer.reason),
                    .source = "system"};
    // It belongs to the answer, so it passes the limits of a queue that is full.
    BERTH_TRY(Queue::check_size(content));
    accept(std::move(content), Delivery::steer);
    advance_turn();
  }
  last_output_ = now_.steady;
  return encode_object(Answered{answer.ask, asks_.answer(answer)});
}

Session::Verdict Session::on(const See&, const std::string&) {
  if (std::exchange(state_.unread, false)) step_.emit(events::SessionSeen{});
  return view();
}

Session::Verdict Session::on(const Close&, const std::string& op) {
  if (state_.life == Life::closed) return view();
  if (state_.life != Life::deleting) state_.life = Life::closing;
  stop_turn();
  return wait(op, Until::closed);
}

Session::Verdict Session::on(const Restore&, const std::string& op) {
  if (state_.life == Life::open) return view();
  if (state_.life == Life::closing || state_.life == Life::deleting) {
    return fail(ErrorKind::busy,
                fmt::format("{} is still closing; retry in a moment", label_of(state_)));
  }
  if (state_.life == Life::closed) state_.life = Life::restoring;
  return wait(op, Until::ready);
}

Session::Verdict Session::on(const Delete&, const std::string& op) {
  state_.life = Life::deleting;
  stop_turn();
  return wait(op, Until::deleted);
}

Result<> Session::check_open() const {
  const Life life = state_.life;
  if (life == Life::creating || life == Life::open || life == Life::restoring) return {};
  return fail(ErrorKind::conflict, fmt::format("{} is closed; `berth restore {}` reopens it",
                                               label_of(state_), state_.number));
}

Result<> Session::check_turn(const std::string& turn) const {
  const bool is_running = state_.turn && !state_.turn->stop;
  if (is_running && state_.turn->id == turn) return {};
  return fail(ErrorKind::stale,
              fmt::format("{} is running {}, not {}; nothing was sent", label_of(state_),
                          is_running ? "turn " + state_.turn->id : "no turn", fit_note(turn)));
}

Result<> Session::check_mode(const std::string& mode) const {
  if (mode == kDefaultMode || std::ranges::count(state_.modes, mode) > 0) return {};
  return fail(ErrorKind::unsupported,
              fmt::format("{} has no mode \"{}\"; {}", state_.settings.agent, fit_note(mode),
                          state_.modes.empty()
                              ? "do without one"
                              : fmt::format("use one of {}", fmt::join(state_.modes, ", "))));
}

Result<> Session::check_supported(const Content& content) const {
  if (trim(content.text).empty() && content.attachments.empty()) {
    return fail(ErrorKind::invalid, "the message is empty; give it text or an attachment");
  }
  const std::string& agent = state_.settings.agent;
  const bool is_plain =
      content.attachments.empty() && content.mode.empty() && content.headers.empty();
  if (state_.life == Life::creating && !is_plain) {
    return fail(ErrorKind::busy,
                fmt::format("{} has not yet said what it can do; retry once it is ready", agent));
  }
  if (!content.headers.empty() && !state_.capabilities.headers) {
    return fail(ErrorKind::unsupported,
                fmt::format("{} takes no request headers; send the message without them", agent));
  }
  if (!content.mode.empty()) BERTH_TRY(check_mode(content.mode));
  for (const Attachment& attachment : content.attachments) {
    BERTH_TRY(check_attachment(attachment, state_));
  }
  return {};
}

Object Session::accept(Content content, Delivery delivery, std::optional<Millis> until) {
  const auto& turn = state_.turn;
  std::string joins;
  if (delivery == Delivery::steer) {
    if (!turn || turn->stop) {
      delivery = Delivery::queue;
    } else if (can_join(content)) {
      joins = turn->id;
    }
  }
  const std::string id = queue_.accept(std::move(content), delivery, joins, until);
  if (delivery == Delivery::steer && joins.empty()) delivery = Delivery::queue;
  return encode_object(Sent{id, delivery, until});
}

Session::Verdict Session::wait(const std::string& op, Until until) {
  state_.waiters.push_back({op, until});
  return std::nullopt;
}

void Session::answer_waiters(Until until, const Result<Object>& result) {
  std::erase_if(state_.waiters, [&](const Waiter& waiter) {
    if (waiter.until == until) step_.replies.push_back({waiter.op, result});
    return waiter.until == until;
  });
}

void Session::settle() {
  take_own_answers();
  if (state_.life == Life::closing || state_.life == Life::deleting) {
    settle_closing();
  } else if (state_.life != Life::closed && state_.life != Life::deleted) {
    if (state_.turn && state_.turn->finished && !state_.turn->stop && !is_held_open())
      end_turn(Outcome::completed);
    advance_intent();
    advance_turn();
    send_relays();
    const bool needs_process =
        state_.turn || state_.intent || state_.life != Life::open ||
        std::ranges::count(state_.waiters, Until::relayed, &Waiter::until) > 0;
    if (needs_process && state_.process.phase == Phase::none && !awaits_job()) launch();
  }
  announce();
  if (state_.waiters.empty()) return;
  if (state_.life == Life::open && state_.process.was_ready) answer_waiters(Until::ready, view());
  if (!state_.intent && (!state_.loan || state_.process.phase == Phase::external)) {
    answer_waiters(Until::changed, view());
  }
  if (status_of(state_) == Status::closed) answer_waiters(Until::closed, view());
  if (state_.life != Life::deleted) return;
  answer_waiters(Until::deleted,
                 encode_object(Deleted{state_.id, state_.worktree ? state_.settings.cwd : "",
                                       worktree_of(state_)}));
}

void Session::settle_closing() {
  if (state_.turn) return;
  drop_relays(true);
  if (state_.process.phase == Phase::none && awaits_job()) return;
  const auto failure = state_.worktree ? std::exchange(state_.worktree->failure, {}) : std::nullopt;
  answer_waiters(Until::ready,
                 fail(failure.value_or(Error{
                     ErrorKind::conflict,
                     fmt::format("{} was closed before its agent was ready", label_of(state_))})));
  if (state_.intent) {
    drop_intent({ErrorKind::conflict, fmt::format("{} was closed meanwhile", label_of(state_))});
  }
  queue_.hold(queue_.mark(), "the session was closed");
  if (state_.process.phase == Phase::none) {
    state_.life = state_.life == Life::deleting ? Life::deleted : Life::closed;
  } else {
    end_process("it was closed");
  }
}

void Session::note_latest(std::size_t first_event) {
  for (const Event& event : std::span(step_.events).subspan(first_event)) {
    if (!event.subagent.empty() || !event.is<events::ItemStarted, events::ItemCompleted>())
      continue;
    const Json* said = event.data.if_contains(event.data.at("kind") == "text" ? "text" : "title");
    const std::string_view text = said != nullptr ? trim(View(*said).text()) : "";
    if (!text.empty()) state_.latest = headline(text.substr(text.rfind('\n') + 1), kMaxLatestBytes);
  }
}

void Session::announce() {
  Summary summary = summary_of(state_);
  if (summary == announced_ || state_.life == Life::deleted) return;
  if (!announced_ || summary.status != announced_->status) state_.changed = now_.wall;
  step_.emit(summary);
  announced_ = std::move(summary);
}

}  // namespace berth::core
