#include "core/rewind.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "core/intent.h"
#include "core/life.h"
#include "core/output.h"
#include "core/process.h"

namespace berth::core {
namespace {

std::string notice_of(const Course& course, const Restored& restored) {
  std::vector<std::string> left;
  if (!restored.failure.empty()) left.push_back("the files, since " + restored.failure);
  for (const RestoredPath& one : restored.paths) {
    if (one.action == PathAction::none)
      left.push_back(fmt::format("{} ({})", one.path, one.reason));
  }
  return tell_of(course, course.turns, true) +
         (left.empty() ? "" : " Not restored: " + some_of(left) + ".");
}

}  // namespace

Result<> check_rewind(const State& state, const Rewind& rewind) {
  if (!rewind.undo && !rewind.files_only && !state.capabilities.fork_at) {
    return fail(ErrorKind::unsupported,
                fmt::format("{} cannot take a turn out of its conversation; take back only the "
                            "files, with --files-only",
                            state.settings.agent));
  }
  if (state.turn || state.ending) {
    return fail(ErrorKind::busy,
                fmt::format("{} is in a turn; wait for its end, or stop it", label_of(state)));
  }
  if (rewind.if_turn.empty() || rewind.if_turn == fmt::format("t{}", state.turns)) return {};
  return fail(ErrorKind::stale,
              fmt::format("{} has had another turn meanwhile; look at it again, then retry",
                          label_of(state)));
}

Verdict on(Machine& self, const Rewind& rewind, const std::string& op) {
  const Intent intent{.rewind = rewind};
  BERTH_TRY(check_open(self));
  BERTH_TRY(check_rewind(self.state, rewind));
  BERTH_TRY(check_intent(self, intent, false));
  intend(self, intent);
  self.state.intent.value().rewind.value().if_turn = fmt::format("t{}", self.state.turns);
  return wait_for(self, op, Until::rewound);
}

void rewind_planned(Machine& self, const Result<Course>& course) {
  Intent& intent = self.state.intent.value();
  intent.stage = Stage::waiting;
  if (!check_open(self)) return;  // Closing drops it.
  // The agent may have begun a turn by itself.
  const Result<> allowed = course.and_then(
      [&](const Course&) { return check_rewind(self.state, intent.rewind.value()); });
  if (!allowed) return drop_intent(self, allowed.error());
  intent.course = *course;
  intent.lineage = course->lineage;
  // The launch replaces the session's.
  intent.course->lineage.reset();
  intent.course->left = encode_object<Lineage>(self.state);
  if (!intent.lineage) commit_intent(self);
}

void commit_rewind(Machine& self, Course course) {
  std::vector<TakenBack>& all = self.state.taken_back;
  std::map<std::string, TakenBack> by_turn;
  for (const auto* turns : {&all, &course.turns}) {
    for (const TakenBack& turn : *turns) by_turn[turn.turn] = turn;
  }
  all.clear();
  for (const auto& [id, turn] : by_turn) {
    if (turn.files || turn.conversation) all.push_back(turn);
  }
  ++self.state.rewinds;
  self.step.emit<events::SessionRewound>(course);
  self.state.restoring = std::move(course);
  if (self.state.restoring->spans.empty()) files_restored(self, Restored{});
}

void files_restored(Machine& self, const Result<Restored>& result) {
  const Course course = std::exchange(self.state.restoring, std::nullopt).value();
  // It has had its effect, so even this is a reply to keep for a retry.
  const Restored restored =
      result ? *result : Restored{.failure = fit_note(result.error().message)};
  // Its agent has just read the folder's instructions and state as the turns had left them.
  if (course.conversation && !restored.paths.empty()) spend_process(self);
  if (course.conversation) self.state.latest.clear();
  if (course.files) self.state.checkpoints.owed.push_back({Moment::rewound, course.rewind});
  on(self, Notice{notice_of(course, restored)});
  answer_waiters(self, Until::rewound, encode_object(describe(course, restored)));
}

Rewound describe(const Course& course, Restored restored) {
  return {std::move(restored), {course.files, course.conversation}, course.turns};
}

std::optional<Halves> taken_back_of(const std::vector<TakenBack>& all, std::string_view turn) {
  const auto found = std::ranges::lower_bound(
      all, turn, {}, [](const TakenBack& one) -> std::string_view { return one.turn; });
  if (found == all.end() || found->turn != turn) return std::nullopt;
  return Halves{found->files, found->conversation};
}

}  // namespace berth::core
