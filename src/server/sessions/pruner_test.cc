#include "sessions/pruner.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace berth::daemon {
namespace {

using Seqs = std::vector<std::int64_t>;

class PrunerTest : public testing::Test {
 protected:
  PrunerTest() {
    for (const std::int64_t number : {1, 2})
      journal.put_session({.number = number, .id = std::to_string(number), .state = "{}"});
    EXPECT_TRUE(journal.commit());
  }

  Seqs add(std::int64_t number, std::string_view type, std::size_t count = 1) {
    Seqs added;
    while (added.size() < count) {
      added.push_back(
          journal.append({.time = context.now.wall, .number = number, .type = type, .data = "{}"}));
    }
    EXPECT_TRUE(journal.commit());
    return added;
  }

  Seqs add_turn(std::int64_t number, std::size_t deltas) {
    add(number, "turn.started");
    Seqs added = add(number, "item.delta", deltas);
    add(number, "item.completed");
    add(number, "turn.ended");
    return added;
  }

  Seqs stored(std::string_view type) {
    Seqs found;
    EXPECT_TRUE(journal.read({}, [&](const journal::EventRow& event) {
      if (event.type == type) found.push_back(event.seq);
      return true;
    }));
    return found;
  }

  static void pass(Pruner& pruner) { pruner.tend(); }

  // Returns how often it woke.
  int run_until(Pruner& pruner, Millis time) {
    int wakeups = 0;
    for (pass(pruner); pruner.deadline().value_or(time + 1) <= time; ++wakeups) {
      context.now.wall = *pruner.deadline();
      pass(pruner);
    }
    context.now.wall = time;
    return wakeups;
  }

  io::Loop loop;
  journal::Journal journal = journal::Journal::open(":memory:", "id").value();
  Context context{{{}, loop}, journal};
};

TEST_F(PrunerTest, RemovesOnlyTheDeltasOfTurnsThatEndedAnHourAgo) {
  Pruner pruner(context);
  add(2, "turn.started");
  Seqs kept = add(2, "item.delta", 3);
  add_turn(1, 5);
  context.now.wall = kDeltaLifetime / 2;
  std::ranges::copy(add_turn(1, 2), std::back_inserter(kept));

  EXPECT_EQ(run_until(pruner, kDeltaLifetime - 1), 0);
  EXPECT_EQ(stored("item.delta").size(), 10U);
  run_until(pruner, kDeltaLifetime);
  EXPECT_EQ(stored("item.delta"), kept);
  EXPECT_EQ(stored("item.completed").size(), 2U);

  add(2, "turn.ended");
  run_until(pruner, 3 * kDeltaLifetime);
  EXPECT_EQ(stored("item.delta"), Seqs{});
  EXPECT_EQ(pruner.deadline(), std::nullopt);
}

TEST_F(PrunerTest, TakesALongTurnInStepsThatLeaveItsStartEvenAcrossRestarts) {
  const Seqs deltas = add_turn(1, 3000);
  context.now.wall = kDeltaLifetime;
  std::size_t steps = 0;
  for (Seqs left = deltas; !left.empty(); ++steps) {
    ASSERT_LT(steps, 100U);
    Pruner pruner(context);
    context.now.wall = pruner.deadline().value();
    pass(pruner);
    left = stored("item.delta");
    ASSERT_TRUE(std::equal(left.begin(), left.end(), deltas.begin()));
  }
  EXPECT_GT(steps, 5U);
}

TEST_F(PrunerTest, DoesAgainWhatAFailedCommitUndid) {
  add_turn(1, 5);
  Pruner pruner(context);
  context.now.wall = kDeltaLifetime;
  journal.put_session({.number = 3, .state = "{}"});  // It lacks an id, so the next commit fails.
  pass(pruner);
  ASSERT_EQ(stored("item.delta").size(), 5U);
  run_until(pruner, 2 * kDeltaLifetime);
  EXPECT_EQ(stored("item.delta"), Seqs{});
}

TEST_F(PrunerTest, WakesSeldomForASteadyStream) {
  for (int minute = 0; minute < 60; ++minute, context.now.wall += 60'000) add_turn(1, 1);
  Pruner pruner(context);
  EXPECT_LE(run_until(pruner, 3 * kDeltaLifetime), 7);
  EXPECT_EQ(stored("item.delta"), Seqs{});
}

}  // namespace
}  // namespace berth::daemon
