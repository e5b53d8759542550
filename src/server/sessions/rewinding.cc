#include "sessions/rewinding.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "core/recap.h"
#include "core/rewind.h"
#include "core/timeline.h"
#include "sessions/inherit.h"

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxListedPaths = 1000;

template <class Data>
std::optional<Data> data_in(const journal::EventRow& event) {
  if (event.type != Data::kType) return std::nullopt;
  return decode_leniently<Data>(parse_stored_json(event.data).value_or(Json()));
}

Result<core::Course> course_of(journal::Journal& journal, const core::State& state,
                               const api::Rewind& rewind) {
  core::Timeline timeline;
  BERTH_TRY(journal.read({.number = state.number}, [&](const journal::EventRow& event) {
    if (const auto started = data_in<api::events::TurnStarted>(event)) timeline.take(*started);
    if (const auto ended = data_in<api::events::TurnEnded>(event))
      timeline.take(std::string(event.turn), *ended);
    if (const auto rewound = data_in<api::events::SessionRewound>(event)) timeline.take(*rewound);
    return true;
  }));
  auto course = timeline.course_of(state, rewind);
  BERTH_TRY(course);
  const std::string conversation = course->lineage.value_or(core::Lineage{}).conversation;
  const auto holder = journal.find(journal::Key::conversation, conversation);
  BERTH_TRY(holder);
  if (*holder == 0 || *holder == state.number) return course;
  return fail(
      ErrorKind::conflict,
      fmt::format(
          "session {} has adopted the conversation that this would go back to; use that session",
          *holder));
}

std::vector<checkpoints::Span> spans_of(const core::Course& course) {
  std::vector<checkpoints::Span> spans;
  std::ranges::transform(course.spans, std::back_inserter(spans), checkpoints::span_of);
  return spans;
}

std::string planned_name(const core::Course& course) { return course.rewind + ".planned"; }

// Of all the places together.
Result<checkpoints::Plan> plan_all(const Places& places,
                                   const std::vector<checkpoints::Span>& spans,
                                   const std::string& present) {
  checkpoints::Plan all;
  for (const checkpoints::Place& place : places) {
    auto plan = checkpoints::plan(place, spans, present);
    BERTH_TRY(plan);
    for (checkpoints::Change& change : plan->changes)
      all.changes.emplace_back(std::move(change)).path.insert(0, place.label);
    if (all.missing.empty()) all.missing = std::move(plan->missing);
  }
  return all;
}

Result<> take_all(const Places& places, const std::string& name, bool keeps_one_that_is_there) {
  for (const checkpoints::Place& place : places) {
    if (!keeps_one_that_is_there || !checkpoints::has(place, name))
      BERTH_TRY(checkpoints::take(place, name));
  }
  return {};
}

// Returns what it could not restore.
Result<std::vector<checkpoints::Change>> restore_all(const Places& places,
                                                     const core::Course& course) {
  std::vector<checkpoints::Change> all;
  for (const checkpoints::Place& place : places) {
    auto left = checkpoints::restore(place, spans_of(course), planned_name(course));
    BERTH_TRY(left);
    for (checkpoints::Change& change : *left)
      all.emplace_back(std::move(change)).path.insert(0, place.label);
  }
  return all;
}

// What changed before a turn that the agent began cannot be told from what the turn changed.
Result<checkpoints::Plan> plan_for(const Places& places, const core::Course& course,
                                   const std::string& present) {
  auto plan = plan_all(places, spans_of(course), present);
  BERTH_TRY(plan);
  std::set<std::string> doubted;
  for (const std::string& turn : course.unsure) {
    const auto own = plan_all(places, {checkpoints::span_of(turn)}, present);
    BERTH_TRY(own);
    for (const checkpoints::Change& change : own->changes) doubted.insert(change.path);
  }
  for (checkpoints::Change& change : plan->changes)
    change.is_disputed = change.is_disputed || doubted.contains(change.path);
  return plan;
}

api::Restored describe(const checkpoints::Plan& plan) {
  api::Restored all;
  for (const checkpoints::Change& change : plan.changes) {
    // An empty path is the whole folder.
    const std::string path =
        change.path.empty() ? "." : git::shown(change.path) + (change.is_folder ? "/" : "");
    all.paths.push_back({path, change.action,
                         change.is_disputed && change.action != api::PathAction::none,
                         change.reason});
  }
  for (const checkpoints::Span& span : plan.missing) {
    all.paths.push_back({".", api::PathAction::none, true,
                         span.before.substr(0, span.before.find('.')) + " has no checkpoints"});
  }
  // What needs a person's eye is never what is cut.
  std::ranges::sort(all.paths, {}, [](const api::RestoredPath& one) {
    return std::pair<bool, const std::string&>(!one.disputed && one.action != api::PathAction::none,
                                               one.path);
  });
  all.more = all.paths.size() - std::min(all.paths.size(), kMaxListedPaths);
  all.paths.resize(all.paths.size() - all.more);
  return all;
}

Result<> check_undisputed(const checkpoints::Plan& plan, const core::Course& course) {
  if (!plan.missing.empty()) {
    const std::string& name = plan.missing.front().before;
    return fail(
        ErrorKind::conflict,
        fmt::format("{} has no checkpoints, since it ran elsewhere or none could be taken, so its "
                    "files cannot go back; add --force to do the rest, or --conversation-only",
                    name.substr(0, name.find('.'))));
  }
  std::vector<std::string> names;
  for (const checkpoints::Change& change : plan.changes) {
    if (change.is_disputed && change.action != api::PathAction::none)
      names.push_back(git::shown(change.path));
  }
  if (names.empty()) return {};
  return fail(ErrorKind::conflict,
              fmt::format("somebody else {} changed {} since, and would lose that; nothing was "
                          "taken back. Add --force to overwrite it, which --undo reverses",
                          course.unsure.empty() ? "has" : "may have", some_of(names)));
}

}  // namespace

Result<api::Rewound> preview_rewind(journal::Journal& journal, const Places& places,
                                    const core::State& state, const api::Rewind& rewind) {
  const auto course = course_of(journal, state, rewind);
  BERTH_TRY(course);
  const auto plan = course->spans.empty() ? checkpoints::Plan{} : plan_for(places, *course, "");
  BERTH_TRY(plan);
  api::Rewound preview = core::describe(*course, describe(*plan));
  preview.last_turn = fmt::format("t{}", state.turns);
  return preview;
}

Result<core::Course> plan_rewind(journal::Journal& journal, const Places& places,
                                 const core::State& state, const api::Rewind& rewind) {
  auto course = course_of(journal, state, rewind);
  BERTH_TRY(course);
  // The turns that it keeps may be another agent's, which this one was only told of.
  if (auto& lineage = course->lineage; lineage && !lineage->origin && !rewind.undo) {
    const auto kept = to_integer(course->turns.front().turn.substr(1)).value_or(1) - 1;
    const auto past = kept > 0
                          ? inherit(journal, {.number = state.number}, fmt::format("t{}", kept), {})
                          : core::Inheritance{};
    BERTH_TRY(past);
    lineage->recap = core::recap_of(past->turns).text;
  }
  if (course->spans.empty()) return course;
  BERTH_TRY(take_all(places, planned_name(*course), false));
  const auto plan = plan_for(places, *course, planned_name(*course));
  BERTH_TRY(plan);
  if (!rewind.force) BERTH_TRY(check_undisputed(*plan, *course));
  return course;
}

Result<api::Restored> restore_files(const Places& places, const core::Course& course) {
  // Close around the writes, so that an undoing covers nothing else. A repeat keeps them.
  const checkpoints::Span own = checkpoints::span_of(course.rewind);
  auto plan = plan_all(places, spans_of(course), planned_name(course));
  BERTH_TRY(plan);
  BERTH_TRY(take_all(places, own.before, true));
  const auto left = restore_all(places, course);
  BERTH_TRY(take_all(places, own.after, true));
  BERTH_TRY(left);
  std::set<std::string_view> unrestored;
  for (const checkpoints::Change& change : *left) unrestored.insert(change.path);
  std::erase_if(plan->changes,
                [&](const auto& change) { return unrestored.contains(change.path); });
  for (checkpoints::Change change : *left) {
    change.action = api::PathAction::none;
    plan->changes.push_back(std::move(change));
  }
  return describe(*plan);
}

Result<std::set<std::string>> conversations_of(journal::Journal& journal,
                                               const core::State& state) {
  std::set<std::string> all{state.conversation};
  BERTH_TRY(journal.read({.number = state.number}, [&](const journal::EventRow& event) {
    const auto changed = data_in<api::events::SessionChanged>(event);
    const std::string conversation = changed ? changed->conversation.value_or("") : "";
    if (!all.contains(conversation) && journal.find(journal::Key::conversation, conversation) == 0)
      all.insert(conversation);
    return true;
  }));
  return all;
}

}  // namespace berth::daemon
