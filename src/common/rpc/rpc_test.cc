#include <gtest/gtest.h>

#include "rpc/framer.h"
#include "rpc/message.h"
#include "rpc/pending.h"

namespace berth::rpc {
namespace {

using Frames = std::vector<std::string>;

constexpr std::size_t kLimit = 8;

void drain(Framer& framer, Frames& frames) {
  while (const auto frame = framer.next()) {
    frames.emplace_back(frame->oversized ? "oversized" : frame->text);
  }
}

void expect_the_same_frames_at_every_split(Framing framing, std::string_view stream) {
  for (const bool restart : {false, true}) {
    for (std::size_t split = 0; split <= stream.size(); ++split) {
      Frames frames;
      Framer framer(framing, {}, kLimit);
      framer.append(stream.substr(0, split));
      drain(framer, frames);
      if (restart) framer = Framer(framing, framer.position(), kLimit);
      framer.append(stream.substr(restart ? framer.position().offset : split));
      framer.finish();
      drain(framer, frames);
      EXPECT_EQ(frames, (Frames{"one", "12345678", "oversized", "two", "last"})) << split;
      EXPECT_EQ(framer.position().offset, stream.size());
    }
  }
}

TEST(Framer, GivesTheSameLinesWhereverTheStreamIsSplitOrRestarted) {
  expect_the_same_frames_at_every_split(Framing::lines,
                                        "one\n\r\n12345678\n123456789012\ntwo\r\nlast");
}

TEST(Framer, GivesTheSameBodiesWhereverTheStreamIsSplitOrRestarted) {
  const auto body = [](const char* text) { return frame(Framing::headers, text); };
  expect_the_same_frames_at_every_split(
      Framing::headers, "junk\n" + body("one") + "Content-Length: x\r\n\r\n" + body("12345678") +
                            body("Content-Length: 1\r\n\r\nx") +
                            "Content-Length: 3\r\nContent-Type: json\r\n\r\ntwo" + body("last"));
}

TEST(Frame, HoldsOnlySoManyValues) {
  std::string values = R"(["\\")";
  for (std::size_t count = 2; count < kMaxFrameValues; ++count) values += ",0";
  EXPECT_TRUE(check_size({values + "]"}));
  EXPECT_EQ(check_size({values + ",0]"}).error().kind, ErrorKind::too_large);
  EXPECT_TRUE(check_size({R"("\")" + std::string(kMaxFrameValues, ',') + '"'})) << "it is one text";
}

TEST(Message, ShapesAreTold) {
  const auto shape = [](const char* text) { return shape_of(*parse_json(text)); };
  EXPECT_EQ(shape(R"({"id":0,"method":"m"})"), Shape::request);
  EXPECT_EQ(shape(R"({"method":"m"})"), Shape::notification);
  EXPECT_EQ(shape(R"({"id":"a","result":null})"), Shape::response);
  EXPECT_EQ(shape(R"({"id":{},"method":"m"})"), Shape::malformed);
  EXPECT_EQ(shape("[]"), Shape::malformed);
}

TEST(Pending, ARequestHasAStringIdAndSettlesOnceByResultOrError) {
  Pending pending;
  const Json first = pending.send({"a"}, Object{})->at("id");
  const Json second = pending.send({"b"}, Object{})->at("id");
  EXPECT_TRUE(first.is_string());
  const Json result = response(first, 1);
  const Json error = error_response(second, {});
  EXPECT_EQ(pending.settle(error).value_or(Request{}).method, "b");
  EXPECT_EQ(pending.settle(result).value_or(Request{}).method, "a");
  EXPECT_TRUE(pending.open.empty());
  EXPECT_FALSE(pending.settle(result));
  EXPECT_FALSE(pending.settle(error));
}

TEST(Pending, ATimeoutSettlesOnceAndTheLateReplyIsIgnored) {
  Pending pending;
  const Json late = response(pending.send({.method = "a", .deadline = 10}, Object{})->at("id"), 1);
  EXPECT_TRUE(pending.expire(9).empty());
  EXPECT_EQ(pending.expire(10).size(), 1U);
  EXPECT_TRUE(pending.expire(11).empty());
  EXPECT_FALSE(pending.settle(late));
}

TEST(Pending, ADisconnectSettlesAllAndLaterSendsFailAtOnce) {
  Pending pending;
  const Json late = response(pending.send({"a"}, Object{})->at("id"), 1);
  EXPECT_EQ(pending.close().size(), 1U);
  EXPECT_FALSE(pending.settle(late));
  EXPECT_FALSE(pending.send({"b"}, Object{}));
  EXPECT_TRUE(pending.open.empty());
}

TEST(Pending, IsBounded) {
  Pending pending;
  for (std::size_t i = 0; i < kMaxPendingRequests; ++i) ASSERT_TRUE(pending.send({"a"}, Object{}));
  EXPECT_EQ(pending.send({"a"}, Object{}).error().kind, ErrorKind::busy);
}

}  // namespace
}  // namespace berth::rpc
