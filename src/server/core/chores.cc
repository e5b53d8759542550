#include "core/chores.h"

#include <fmt/format.h>

#include "core/life.h"
#include "core/output.h"
#include "core/turn.h"

namespace berth::core {
namespace {

void end_landing(Machine& self, const Landed& landed) {
  self.state.landing.reset();
  const bool is_done =
      landed.outcome == LandOutcome::landed || landed.outcome == LandOutcome::proposed;
  if (landed.outcome == LandOutcome::landed && self.state.worktree) {
    self.state.worktree->landed = landed.branch;
    self.state.worktree->onto = landed.base;
  }
  self.step.emit(events::LandingEnded{landed});
  // The log has the check's output already.
  const std::string_view detail = landed.detail;
  on(self,
     Notice{is_done ? landed.detail
                    : fmt::format("Not landed: {}", landed.outcome == LandOutcome::check_failed
                                                        ? "the check failed"
                                                        : detail)});
  answer_waiters(self, Until::landed, encode_object(LandReply{landed}));
}

void landing_tried(Machine& self, const Landed& landed, bool is_stopped) {
  Landing& landing = self.state.landing.value();
  const bool can_be_fixed =
      landed.outcome == LandOutcome::conflict || landed.outcome == LandOutcome::check_failed;
  Content content{
      .text = fmt::format("Your work could not land on {}: {}\n\nFix that, and then end your turn. "
                          "Do not change {} yourself: the landing is tried again.",
                          landed.base, landed.detail, landed.base),
      .source = "system"};
  if (!can_be_fixed || !landing.asked.fix || landing.fixes == kMaxFixes || is_stopped ||
      !self.queue.check(content))
    return end_landing(self, landed);
  ++landing.fixes;
  landing.turns = self.state.turns;
  landing.message = self.queue.accept(std::move(content), Delivery::queue, "");
}

// Once the agent has done its part, the landing is tried again.
void watch_fix(Machine& self, Landing& landing) {
  const Message* message = self.queue.find(landing.message);
  if (self.state.turn || self.state.ending ||
      (message != nullptr && message->state != MessageState::held))
    return;
  if (message == nullptr && self.state.turns > landing.turns &&
      self.state.last_outcome == Outcome::completed)
    return landing.message.clear();
  end_landing(self, {.outcome = LandOutcome::stopped,
                     .detail = "the agent's turn to fix it did not complete"});
}

void setup_ended(Machine& self, const Result<JobResult>& result, bool is_stopped) {
  self.state.worktree.value().setup = result ? Readiness::ready : Readiness::failed;
  if (result) return;
  const std::string message =
      fit_note(fmt::format("The worktree is not set up: {}. The next message tries again, and so "
                           "does `berth queue {} resume` for one that is held",
                           result.error().message, self.state.number));
  // A turn that is open after a Stop is a later one.
  if (is_stopped || !self.state.turn || !is_unsent(self, *self.state.turn))
    return on(self, Notice{message});
  end_turn(self, Outcome::failed, Fault{Cause::launch, message});
}

}  // namespace

Verdict on(Machine& self, const Land& land, const std::string& op) {
  State& state = self.state;
  BERTH_TRY(check_open(self));
  if (!state.worktree) {
    return fail(
        ErrorKind::conflict,
        fmt::format(
            "{} has no worktree, so it has no branch to land; create a session with --worktree",
            label_of(state)));
  }
  if (status_of(state) != Status::idle && status_of(state) != Status::parked) {
    return fail(ErrorKind::busy, fmt::format("{} is {}; land it once it is idle, or stop it",
                                             label_of(state), name_of(status_of(state))));
  }
  state.landing = Landing{land};
  if (!land.wait) return encode_object(LandReply{{.outcome = LandOutcome::running}});
  return wait_for(self, op, Until::landed);
}

bool awaits_setup(const State& state) {
  return state.worktree && state.worktree->setup != Readiness::ready;
}

bool is_landing(const State& state) { return state.landing && state.landing->message.empty(); }

void advance_chores(Machine& self) {
  State& state = self.state;
  if (state.landing && !state.landing->message.empty()) watch_fix(self, *state.landing);
  if (!state.worktree || state.life != Life::open || job_of(state) ||
      !state.checkpoints.owed.empty())
    return;
  const Readiness setup = state.worktree->setup;
  if (setup == Readiness::due ||
      (setup == Readiness::failed && state.turn && is_unsent(self, *state.turn))) {
    state.chore = Chore{ChoreKind::setup};
  } else if (is_landing(state) && !state.turn && !state.ending) {
    state.chore = Chore{ChoreKind::landing};
  }
}

bool stop_chore(Machine& self) {
  std::optional<Chore>& chore = self.state.chore;
  if (chore && chore->kind == ChoreKind::teardown) return false;
  if (chore) {
    chore->is_stopped = true;
  } else if (self.state.landing) {
    end_landing(self, {.outcome = LandOutcome::stopped, .detail = "the landing was stopped"});
  } else if (self.state.worktree && self.state.worktree->setup == Readiness::due) {
    self.state.worktree->setup = Readiness::failed;
  }
  return chore.has_value();
}

void chore_ended(Machine& self, const Result<JobResult>& result) {
  const Chore chore = std::exchange(self.state.chore, std::nullopt).value();
  if (chore.kind == ChoreKind::setup) {
    setup_ended(self, result, chore.is_stopped);
  } else if (chore.kind == ChoreKind::landing) {
    landing_tried(self,
                  result ? std::get<Landed>(*result) : Landed{.detail = result.error().message},
                  chore.is_stopped);
  } else {
    self.state.worktree.value().owes_teardown = false;
    if (!result) on(self, Notice{"The worktree is not torn down: " + result.error().message});
  }
  answer_waiters(self, Until::chore_ended, encode_object(Stopped{.chore = chore.kind}));
}

}  // namespace berth::core
