// The course of an intent: a change that the agent has to go along with.
#include <fmt/format.h>

#include "core/session.h"

namespace berth::core {

Session::Verdict Session::on(const Update& update, const std::string& op) {
  BERTH_TRY(check_open());
  if (!update.model || *update.model == summary_of(state_).model) return view();
  if (state_.turn || state_.intent || state_.life != Life::open) {
    return fail(ErrorKind::busy, fmt::format("{} is {}; wait until it is idle, or stop it",
                                             label_of(state_), name_of(status_of(state_))));
  }
  if (!state_.capabilities.set_model) {
    return fail(ErrorKind::unsupported,
                fmt::format("{} cannot change its model; create a session with that model",
                            state_.settings.agent));
  }
  state_.intent = Intent{.model = *update.model};
  return wait(op, Until::changed);
}

void Session::advance_intent() {
  if (!state_.intent || state_.intent->stage != Stage::waiting) return;
  if (state_.process.phase == Phase::none) {
    state_.intent->stage = Stage::launching;
  } else if (state_.process.phase == Phase::ready) {
    state_.intent->stage = Stage::asked;
    step_.commands.emplace_back(SetModel{state_.intent->model});
    enter(Phase::configuring);
  }
}

void Session::commit_intent() {
  state_.model = state_.settings.model = state_.intent.value().model;
  state_.intent.reset();
  answer_waiters(Until::changed, view());
}

void Session::drop_intent(Error error) {
  state_.intent.reset();
  answer_waiters(Until::changed, fail(std::move(error)));
}

}  // namespace berth::core
