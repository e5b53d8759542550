#include <gtest/gtest.h>

#include "api/message_watch.h"
#include "api/transcript.h"

namespace berth::api {
namespace {

using namespace events;
using Arrival = Change::Arrival;

template <class Data>
Event event_of(const Data& data, Nullable turn = {}) {
  return {.turn = std::move(turn), .type = std::string(Data::kType), .data = encode(data)};
}

Event accepted(MessageState state = MessageState::queued, std::optional<Millis> until = {}) {
  return event_of(MessageAccepted{
      {.message = "m1", .state = state, .text = "long", .display_text = "short", .until = until}});
}

Event changed(MessageState state, Nullable turn = {}) {
  return event_of(MessageChanged{"m1", state}, std::move(turn));
}

Event started() { return event_of(TurnStarted{.message = "m1"}, "t1"); }
Event delta(std::string text) { return event_of(ItemDelta{"i1", ItemKind::text, std::move(text)}); }

Event completed(std::string text) {
  return event_of(ItemCompleted{{"i1", ItemKind::text}, std::move(text), ItemStatus::completed});
}

TEST(Fold, AMessageArrivesOnceAndWhereItRuns) {
  Transcript first;
  EXPECT_EQ(first.take(accepted()).arrival, Arrival::none);
  EXPECT_EQ(first.take(started()).arrival, Arrival::opens_turn);
  EXPECT_EQ(first.take(changed(MessageState::delivered, "t1")).arrival, Arrival::none);

  Transcript steer;
  steer.take(accepted());
  EXPECT_EQ(steer.take(changed(MessageState::sent, "t1")).arrival, Arrival::none);
  const Change joined = steer.take(changed(MessageState::delivered, "t1"));
  EXPECT_EQ(joined.arrival, Arrival::joins_turn);
  EXPECT_EQ(joined.message->shown(), "short");

  Transcript past;
  EXPECT_EQ(past.take(accepted(MessageState::delivered)).arrival, Arrival::none);
  EXPECT_EQ(past.take(started()).arrival, Arrival::opens_turn);
}

TEST(Fold, AnEditReplacesWhatIsShownToo) {
  Transcript transcript;
  transcript.take(accepted());
  transcript.take(event_of(MessageChanged{"m1", MessageState::queued, "edited"}));
  EXPECT_EQ(transcript.take(started()).message->shown(), "edited");
}

TEST(Fold, GivesEachPartOfATextOnce) {
  Transcript transcript;
  transcript.take(event_of(ItemStarted{{"i1", ItemKind::text}}));
  EXPECT_EQ(transcript.take(delta("ab")).added, "ab");
  const Change end = transcript.take(completed("abab"));
  EXPECT_EQ(end.added, "ab");
  EXPECT_FALSE(end.is_rewritten);
  EXPECT_TRUE(transcript.open_items().empty());

  transcript.take(delta("end"));
  EXPECT_EQ(transcript.take(completed("start, end")).added, "");

  transcript.take(delta("draft"));
  const Change rewritten = transcript.take(completed("final"));
  EXPECT_TRUE(rewritten.is_rewritten);
  EXPECT_EQ(rewritten.added, "final");
}

TEST(Fold, AnUpdateKeepsTheOtherFields) {
  Transcript transcript;
  transcript.take(event_of(ItemStarted{{.item = "i1", .kind = ItemKind::tool, .name = "shell"}}));
  const Change change = transcript.take(
      event_of(ItemUpdated{{.item = "i1", .kind = ItemKind::tool, .command = "ls"}}));
  EXPECT_EQ(change.item->name + " " + change.item->command, "shell ls");
  EXPECT_FALSE(change.item->status);
}

TEST(Fold, AResolutionComesWithItsAsk) {
  Transcript transcript;
  transcript.take(event_of(AskOpened{.ask = "a1", .title = "Run ls"}));
  const Change change = transcript.take(event_of(AskResolved{"a1", Decision::allow}));
  EXPECT_EQ(change.ask->title, "Run ls");
  EXPECT_TRUE(change.ask->resolution);
}

TEST(MessageWatch, WaitsOutAQuotaButNotAHoldThatNeedsAPerson) {
  MessageWatch watch("m1");
  EXPECT_TRUE(watch.take(accepted(MessageState::held, 1000)));
  EXPECT_TRUE(watch.take(event_of(MessageChanged{"m1", MessageState::held, "edited"})));
  EXPECT_TRUE(watch.take(changed(MessageState::queued)));
  const Result<> held = watch.take(changed(MessageState::held));
  ASSERT_FALSE(held);
  EXPECT_EQ(held.error().what, "held");
}

TEST(MessageWatch, EndsWithItsOwnTurn) {
  MessageWatch watch("m1");
  EXPECT_TRUE(watch.take(event_of(TurnEnded{Outcome::failed}, "t0")));
  EXPECT_FALSE(watch.end());
  EXPECT_TRUE(watch.take(started()));
  EXPECT_TRUE(watch.take(changed(MessageState::withdrawn, "t1")));
  EXPECT_TRUE(watch.take(event_of(TurnEnded{Outcome::interrupted}, "t1")));
  EXPECT_EQ(watch.end().value_or(TurnEnded{}).outcome, Outcome::interrupted);
}

}  // namespace
}  // namespace berth::api
