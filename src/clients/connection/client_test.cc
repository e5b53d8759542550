// The client against a scripted daemon: each test plays the daemon's side on a thread.
#include <gtest/gtest.h>
#include <poll.h>

#include <filesystem>
#include <thread>

#include "connection/client.h"
#include "io/file.h"
#include "io/socket.h"
#include "io/system.h"
#include "rpc/message.h"

namespace berth::client {
namespace {

Until patiently() { return Until{}.within(30'000); }

// The daemon's end of a connection. Destroying it hangs up.
class Peer {
 public:
  explicit Peer(io::Fd socket) : connection_(std::move(socket)) {}

  Json expect(std::string_view method) {
    Json request = connection_.receive(patiently()).value();
    EXPECT_EQ(View(request)["method"].text(), method);
    id_ = View(request)["id"].json();
    return View(request)["params"].json();
  }

  void write(std::string_view bytes) { EXPECT_TRUE(io::write_all(connection_.socket(), bytes)); }
  void send(const Object& message) { write(print_json(message) + "\n"); }
  void reply(Json result) { send(rpc::response(id_, std::move(result))); }
  void refuse(const Error& error) { send(rpc::error_response(id_, error)); }
  void publish(int seq) {
    send(rpc::notification("event", Object{{"event", Object{{"seq", seq}}}}));
  }

 private:
  Connection connection_;
  Json id_;
};

class ClientTest : public testing::Test {
 protected:
  ClientTest() {
    EXPECT_TRUE(io::make_folder(paths_.state));
    listen();
  }
  ~ClientTest() override { std::filesystem::remove_all(paths_.state); }

  void listen() { listener_ = io::listen_at(paths_.socket()).value(); }

  Peer accept(std::string_view journal = "first") {
    EXPECT_TRUE(wait_for(listener_.get(), POLLIN, patiently()));
    Peer peer(io::accept_from(listener_.get()).value());
    peer.expect("hello");
    peer.reply(Object{{"journal", journal}});
    return peer;
  }

  const io::Paths paths_{testing::TempDir() + "berth-" + io::random_uuid()};
  io::Fd listener_;
  Client client_{paths_};
};

std::int64_t seq_of(const Result<api::Event>& event) { return event ? event->seq : -1; }

TEST_F(ClientTest, RetriesAChangeWithTheSameOpId) {
  const std::jthread daemon([&] {
    const Json first = accept().expect("message/send");
    Peer peer = accept();
    EXPECT_EQ(peer.expect("message/send"), first);
    EXPECT_TRUE(View(first)["opId"].is_string());
    peer.reply(1);
    EXPECT_NE(peer.expect("message/send"), first);
    peer.reply(2);
    EXPECT_EQ(View(peer.expect("message/send"))["opId"].text(), "mine");
    peer.reply(3);
  });
  EXPECT_EQ(client_.change("message/send", {{"text", "hi"}}).value_or(0), 1);
  EXPECT_EQ(client_.change("message/send", {{"text", "hi"}}).value_or(0), 2);
  EXPECT_EQ(client_.change("message/send", {{"opId", "mine"}}).value_or(0), 3);
}

TEST_F(ClientTest, ReportsARefusalWithoutRetryingAndIgnoresStrayReplies) {
  const std::jthread daemon([&] {
    Peer peer = accept();
    peer.expect("session/get");
    peer.send(rpc::response("unknown", 0));
    peer.refuse({ErrorKind::not_found, "no such session", "session"});
    peer.expect("session/list");
    peer.send(rpc::error_response(nullptr, {ErrorKind::too_large, "too deep"}));
  });
  const auto missing = client_.call("session/get");
  ASSERT_FALSE(missing);
  EXPECT_EQ(missing.error().what, "session");
  const auto unread = client_.call("session/list");
  ASSERT_FALSE(unread);
  EXPECT_EQ(unread.error().kind, ErrorKind::too_large);
}

TEST_F(ClientTest, FollowsFromItsCursorAcrossATornFrame) {
  const std::jthread daemon([&] {
    {
      Peer peer = accept();
      EXPECT_EQ(View(peer.expect("event/subscribe"))["after"].integer(), 4);
      peer.reply(Object{});
      peer.publish(5);
      peer.write(R"({"method":"event","params":{"event":{"seq":6}}})");
    }
    Peer peer = accept();
    EXPECT_EQ(View(peer.expect("event/subscribe"))["after"].integer(), 5);
    peer.reply(Object{});
    for (const int seq : {5, 6, 9}) peer.publish(seq);
  });
  Follower follower = client_.follow("", {4});
  for (const int seq : {5, 6, 9}) EXPECT_EQ(seq_of(follower.next(patiently())), seq);
}

TEST_F(ClientTest, RefusesToGoOnWithAnotherJournal) {
  const std::jthread daemon([&] {
    accept("first").expect("event/subscribe");
    accept("second");
  });
  const auto event = client_.follow("", {0}).next(patiently());
  ASSERT_FALSE(event);
  EXPECT_EQ(event.error().kind, ErrorKind::conflict);
}

TEST_F(ClientTest, ClearsTheStoppedMarkerAtFirstButWaitsOutALaterOne) {
  ASSERT_TRUE(io::write_file(paths_.stopped(), ""));
  const auto serve_once = [&] {
    Peer peer = accept();
    peer.expect("session/list");
    peer.reply(1);
  };
  std::jthread daemon(serve_once);
  EXPECT_TRUE(client_.call("session/list"));
  EXPECT_FALSE(io::exists(paths_.stopped()));
  daemon.join();

  listener_ = io::Fd();
  ASSERT_TRUE(io::write_file(paths_.stopped(), ""));
  const auto waited = client_.call("session/list", {}, Until{}.within(300));
  ASSERT_FALSE(waited);
  EXPECT_TRUE(is_cut_short(waited.error())) << waited.error().message;
  EXPECT_TRUE(io::exists(paths_.stopped()));

  listen();
  daemon = std::jthread(serve_once);
  EXPECT_TRUE(client_.call("session/list"));
}

TEST_F(ClientTest, StopsWaitingWhenADescriptorBecomesReadable) {
  const io::Pipe wake = io::make_pipe().value();
  const std::jthread daemon([&] {
    Peer peer = accept();
    peer.expect("turn/stop");
    EXPECT_TRUE(io::write_all(wake.write.get(), "!"));
  });
  const auto result = client_.call("turn/stop", {}, {.readable = {wake.read.get()}});
  ASSERT_FALSE(result);
  EXPECT_TRUE(is_cut_short(result.error()));
}

}  // namespace
}  // namespace berth::client
