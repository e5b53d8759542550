#include "core/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/view.h"

namespace berth::core {
namespace {

// Stands for the start, before any turn.
constexpr std::string_view kNoTurn = "t0";

bool has_more_to_take(const TakenBack& turn, const Halves& halves) {
  return (halves.files && !turn.files) || (halves.conversation && !turn.conversation);
}

}  // namespace

void Timeline::take(const std::string& turn, const events::TurnEnded& ended) {
  places_[turn] = turns_.size();
  turns_.push_back({{{}, turn}, ended.mark, is_unasked_});
}

void Timeline::take(const events::SessionRewound& rewound) {
  if (!rewound.undoes.empty() && !done_.empty()) done_.pop_back();
  Done done{rewound, {}, turns_.size()};
  bool takes_back = false;
  for (const TakenBack& now : rewound.turns) {
    const auto place = places_.find(now.turn);
    if (place == places_.end()) continue;
    TakenBack& turn = turns_[place->second];
    takes_back = takes_back || has_more_to_take(turn, now);
    done.before.push_back(std::exchange(turn, now));
  }
  // An undoing that takes back newer turns can be undone in its turn, so that none is lost.
  if (takes_back) done_.push_back(std::move(done));
}

Result<Course> Timeline::course_of(const State& state, const Rewind& rewind) const {
  auto course = rewind.undo ? undoing(state) : going_back(state, rewind);
  if (course) course->rewind = fmt::format("r{}", state.rewinds + 1);
  return course;
}

void Timeline::take_back_from(std::size_t first, Course& course) const {
  for (const Step& turn : std::span(turns_).subspan(first)) {
    if (!has_more_to_take(turn, course)) continue;
    course.turns.push_back(
        {{turn.files || course.files, turn.conversation || course.conversation}, turn.turn});
    if (!course.files || turn.files) continue;
    course.spans.push_back(turn.turn);
    if (turn.is_unasked) course.unsure.push_back(turn.turn);
  }
}

Result<Course> Timeline::going_back(const State& state, const Rewind& rewind) const {
  Course course;
  course.files = !rewind.conversation_only;
  course.conversation = !rewind.files_only;
  std::size_t first = 0;
  if (rewind.to.empty()) {
    first = turns_.size();
    while (first > 0 && !has_more_to_take(turns_[--first], course)) continue;
  } else if (rewind.to != kNoTurn) {
    const auto place = places_.find(rewind.to);
    if (place == places_.end()) {
      return not_found("turn", fmt::format("{} has no turn {}; `berth log {}` shows its turns",
                                           label_of(state), fit_note(rewind.to), state.number));
    }
    const Step& kept = turns_[place->second];
    if ((course.files && kept.files) || (course.conversation && kept.conversation)) {
      return fail(ErrorKind::conflict,
                  fmt::format("turn {} was taken back; `berth rewind {} --undo` brings it back",
                              kept.turn, state.number));
    }
    first = place->second + 1;
  }
  take_back_from(first, course);
  if (course.turns.empty()) {
    return fail(ErrorKind::conflict, fmt::format("{} has no turn to take back{}", label_of(state),
                                                 rewind.to.empty() ? "" : " after " + rewind.to));
  }
  // One half may have gone back already.
  course.files = !course.spans.empty();
  course.conversation = course.conversation && std::ranges::count(std::span(turns_).subspan(first),
                                                                  false, &Step::conversation) > 0;
  if (course.conversation)
    BERTH_TRY(lineage_before(state, first).map([&](Lineage lineage) {
      course.lineage = std::move(lineage);
    }));
  return course;
}

// A fork of the conversation, which leaves the original for an undoing.
Result<Lineage> Timeline::lineage_before(const State& state, std::size_t end) const {
  const auto kept = std::span(turns_).first(end);
  const auto last = std::find_if(kept.rbegin(), kept.rend(), [](const Step& turn) {
    return !turn.conversation && !turn.mark.empty();
  });
  if (last == kept.rend()) return Lineage{};
  if (state.history == OnRecord::none && !state.origin) {
    return fail(
        ErrorKind::conflict,
        fmt::format("{} has no record of turn {}; take back only the files, with --files-only",
                    state.settings.agent, last->turn));
  }
  const std::string& source = state.history == OnRecord::none && state.origin
                                  ? state.origin->conversation
                                  : state.conversation;
  return Lineage{.origin = Origin{source, last->mark}, .last_mark = last->mark};
}

Result<Course> Timeline::undoing(const State& state) const {
  if (done_.empty())
    return fail(ErrorKind::conflict, fmt::format("{} has no rewind to undo", label_of(state)));
  const Done& done = done_.back();
  Course course;
  static_cast<Halves&>(course) = static_cast<const Halves&>(done.event);
  course.undoes = done.event.rewind;
  course.turns = done.before;
  if (course.files) course.spans.push_back(course.undoes);
  take_back_from(done.turns, course);
  if (course.conversation) course.lineage = decode_leniently<Lineage>(Json(done.event.left));
  return course;
}

}  // namespace berth::core
