#include "rpc/peer.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <future>
#include <thread>

namespace berth::rpc {
namespace {

// The test is the other end.
class PeerTest : public testing::Test {
 protected:
  ~PeerTest() override { peer_.close(); }

  void say(const std::string& line) { ASSERT_TRUE(io::write_all(in_.write.get(), line + "\n")); }

  Json hear() {
    std::string line;
    for (char byte = 0; ::read(out_.read.get(), &byte, 1) == 1 && byte != '\n';) line += byte;
    return parse_json(line).value();
  }

  std::future<Result<Json>> call(const std::string& method, const Json& params = Object()) {
    return std::async(std::launch::async, [this, method, params] {
      return peer_.call(method, params, {.stop = stop_.get_token(), .cancel_method = "cancel"});
    });
  }

  io::Pipe in_ = io::make_pipe().value();
  io::Pipe out_ = io::make_pipe().value();
  std::stop_source stop_;
  Peer peer_{in_.read.get(), out_.write.get()};
  std::jthread serving_{
      [this] { peer_.serve([this](View message) { peer_.refuse_method(message); }); }};
};

TEST_F(PeerTest, AnswersFindTheirCallsInAnyOrder) {
  auto first = call("first");
  const Json first_id = hear().at("id");
  auto second = call("second");
  say(print_json(error_response(hear().at("id"), {ErrorKind::busy, "not now"})));
  EXPECT_EQ(second.get().error().message, "not now");
  say(print_json(response(first_id, 1)));
  EXPECT_EQ(first.get().value(), 1);
}

TEST_F(PeerTest, AnswersNoiseAndUnknownMethods) {
  say("hello");
  EXPECT_EQ(hear().at("error").at("code"), kParseError);
  say(R"({"method":"unheard"})");
  say(R"({"id":7,"method":"nope"})");
  const Json answer = hear();
  EXPECT_EQ(answer.at("id"), 7);
  EXPECT_EQ(answer.at("error").at("code"), kMethodNotFound);
}

TEST_F(PeerTest, AStopEndsACallAndTellsThePeer) {
  auto result = call("slow");
  const Json id = hear().at("id");
  stop_.request_stop();
  EXPECT_EQ(result.get().error().what, "stop");
  EXPECT_EQ(hear(), Json(notification("cancel", Object{{"requestId", id}})));
}

TEST_F(PeerTest, AWriteThatIsGivenUpLeavesNoTornFrame) {
  const std::string large(256 * kKiB, 'x');
  EXPECT_EQ(peer_.call("large", Object{{"text", large}}, {.timeout = 0}).error().what, "timeout");
  const std::jthread sender([this] { peer_.notify("next", Object()); });
  EXPECT_EQ(hear().at("params").at("text").as_string().size(), large.size());
  EXPECT_EQ(hear().at("method"), "next");
}

TEST_F(PeerTest, ThePeersEndFailsOpenAndLaterCalls) {
  auto result = call("open");
  hear();
  in_.write = io::Fd();
  EXPECT_EQ(result.get().error().what, "peer");
  EXPECT_EQ(peer_.call("later", Object()).error().what, "peer");
}

}  // namespace
}  // namespace berth::rpc
