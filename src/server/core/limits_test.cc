// The limits, which are too bulky for scenario files.
#include <gtest/gtest.h>

#include "core/session.h"

namespace berth::core {
namespace {

class Limits : public testing::Test {
 protected:
  Limits() {
    session.call({"start", Start{}}, {});
    report(Ready{.conversation = "c"});
    send("first");
    while (session.job()) session.job_ended(Checkpointed{}, {});
    session.step() = {};
  }

  void report(const Report& fact) { session.report({&fact, 1}, {}); }

  Result<Object> send(std::string text) {
    session.call({"send", Send{{.text = std::move(text)}}}, {});
    return session.step().replies.back().result;
  }

  std::vector<Json> events(std::string_view type) {
    std::vector<Json> found;
    for (const Event& event : session.step().events) {
      if (event.type == type) found.emplace_back(event.data);
    }
    return found;
  }

  Session session{State{}, {}, {}};
};

TEST_F(Limits, DeltasOfOneStepMergeByItem) {
  for (const char* key : {"a", "b", "a", "b", "a"}) report(ItemDelta{.key = key, .text = key});
  std::string texts;
  for (const Json& delta : events("item.delta")) texts += View(delta)["text"].string() + " ";
  EXPECT_EQ(texts, "a bb aa ");  // The first "a" lies before b's item.started.
}

TEST_F(Limits, AFullQueueRefusesAndKeepsWhatItHas) {
  for (std::size_t i = 0; i < kMaxQueuedMessages; ++i) ASSERT_TRUE(send("x"));
  EXPECT_EQ(send("x").error().kind, ErrorKind::busy);
  EXPECT_EQ(session.queue().count(MessageState::queued), kMaxQueuedMessages);
}

TEST_F(Limits, AnAnswerWithAReasonPassesAFullQueue) {
  report(AskRaised{.key = "k"});
  for (std::size_t i = 0; i < kMaxQueuedMessages; ++i) ASSERT_TRUE(send("x"));
  session.call({"deny", Answer{"a1", Decision::deny, "Too risky"}}, {});
  EXPECT_TRUE(session.step().replies.back().result);
  EXPECT_EQ(session.queue().count(MessageState::queued), kMaxQueuedMessages + 1);
}

TEST_F(Limits, AQueueIsAlsoFullByItsBytes) {
  Session full(State{}, {{{.id = "m0", .state = MessageState::held, .bytes = (256 * kMiB) - kKiB}}},
               {});
  for (const std::size_t bytes : {std::size_t{1}, kKiB}) {
    full.call({"send", Send{{.text = std::string(bytes, 'x')}}}, {});
  }
  EXPECT_TRUE(full.step().replies.at(0).result);
  EXPECT_EQ(full.step().replies.at(1).result.error().kind, ErrorKind::busy);
}

TEST_F(Limits, TextThatNearsTheFrameLimitContinuesInANewItem) {
  // Each of these takes six bytes in JSON.
  const std::string text(kMaxItemTextBytes / 6 + 10, '\x01');
  report(ItemDelta{.key = "k", .text = text});
  report(ItemChanged{.key = "k", .text = text + "end", .status = ItemStatus::completed});
  const std::vector<Json> items = events("item.completed");
  ASSERT_EQ(items.size(), 2U);
  EXPECT_TRUE(View(items[0])["text"].string() + View(items[1])["text"].string() == text + "end");
}

TEST_F(Limits, AHugeOrDeepFieldIsCutToFitAFrame) {
  Json deep;
  for (std::size_t i = 0; i < kMaxFrameDepth; ++i) deep = Array(1, deep);
  report(ItemChanged{.key = "k",
                     .fields = {{"title", std::string(4 * kMiB, 'x')},
                                {"changes", Array(200'000, Json("y"))},
                                {"input", deep}}});
  const Json item = events("item.started").at(0);
  EXPECT_TRUE(View(item)["title"].text().ends_with("more bytes cut]"));
  EXPECT_TRUE(View(View(item)["changes"].items().back())["cut"].is_true());
  EXPECT_LT(depth_of(item), kMaxFrameDepth - 8);
}

TEST_F(Limits, PastTheirLimitsTheOldestItemClosesAndAnAskIsDenied) {
  for (std::size_t i = 0; i <= kMaxOpenItems; ++i) report(ItemChanged{.key = std::to_string(i)});
  for (std::size_t i = 0; i <= kMaxOpenAsks; ++i) report(AskRaised{.key = std::to_string(i)});
  EXPECT_EQ(View(events("item.completed").at(0))["item"].text(), "i1");
  EXPECT_EQ(print_json(events("ask.resolved").at(0)),
            R"({"ask":"a257","decision":"deny","by":"system"})");
}

}  // namespace
}  // namespace berth::core
