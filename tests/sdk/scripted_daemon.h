// The daemon's side of a socket, for tests. It keeps a journal and serves subscriptions by itself;
// every other request waits until the test takes it and replies, in whatever order it likes.
#pragma once

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <list>
#include <mutex>
#include <thread>

#include "connection/connection.h"
#include "io/file.h"
#include "io/socket.h"
#include "io/system.h"
#include "rpc/message.h"

namespace berth {

class ScriptedDaemon {
  struct Peer {
    io::Fd socket;
    bool subscribed = false;
    std::thread thread;
  };

 public:
  struct Request {
    Json message;
    Peer* peer;
    View params() const { return View(message)["params"]; }
  };

  ScriptedDaemon() {
    EXPECT_TRUE(io::make_folder(home_));
    listener_ = io::listen_at(home_ + "/berthd.sock").value();
    accepting_ = std::thread([this] { accept(); });
  }

  // The clients must be gone. It fails the test if they sent a request that it did not take.
  ~ScriptedDaemon() {
    ending_.write = io::Fd();
    accepting_.join();
    for (Peer& peer : peers_) peer.thread.join();
    for (const Request& left : requests_)
      ADD_FAILURE() << "unexpected " << print_json(left.message);
    std::filesystem::remove_all(home_);
  }

  const std::string& home() const { return home_; }

  Request expect(std::string_view method) {
    const auto lock = await([&] { return !requests_.empty(); });
    Request request = std::move(requests_.front());
    requests_.pop_front();
    EXPECT_EQ(View(request.message)["method"].text(), method);
    return request;
  }

  void reply(const Request& request, std::string_view result = "{}") {
    const std::lock_guard lock(mutex_);
    respond(request, parse_json(result).value());
  }

  void refuse(const Request& request, ErrorKind kind) {
    const std::lock_guard lock(mutex_);
    send(*request.peer, rpc::error_response(request.message.at("id"), {kind, "refused"}));
  }

  void publish(std::string_view type, std::string_view data = "{}", std::string_view turn = "t1",
               std::string_view subagent = "") {
    const std::lock_guard lock(mutex_);
    Object event{{"seq", journal_.size() + 1}, {"type", type}, {"data", parse_json(data).value()}};
    put(event, "turn", turn);
    put(event, "subagent", subagent);
    journal_.push_back(rpc::notification("event", Object{{"event", event}}));
    for (Peer& peer : peers_) {
      if (peer.subscribed) send(peer, journal_.back());
    }
  }

  // As if it were killed and started again.
  void hang_up() {
    const std::lock_guard lock(mutex_);
    for (Peer& peer : peers_) ::shutdown(peer.socket.get(), SHUT_RDWR);
  }

  // Waits until so many subscriptions have begun, and so many of them have ended.
  void await_subscriptions(int begun, int ended) {
    await([&] { return begun_ == begun && ended_ == ended; });
  }

  int unsubscribe_requests() {
    const std::lock_guard lock(mutex_);
    return unsubscribe_requests_;
  }

  // The `client` of the last subscription that had one.
  std::string owner() {
    const std::lock_guard lock(mutex_);
    return owner_;
  }

 private:
  // The limit only turns a hang into a failure.
  std::unique_lock<std::mutex> await(const std::function<bool()>& holds) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, std::chrono::seconds(60), holds)) {
      ADD_FAILURE() << "the SDK did not do what the test waits for";
      std::abort();
    }
    return lock;
  }

  void accept() {
    while (client::wait_for(listener_.get(), POLLIN, {.readable = {ending_.read.get()}})) {
      io::Fd socket = io::accept_from(listener_.get()).value();
      if (!socket) continue;
      const std::lock_guard lock(mutex_);
      Peer& peer = peers_.emplace_back(Peer{std::move(socket)});
      peer.thread = std::thread([this, &peer] { serve(peer); });
    }
  }

  void serve(Peer& peer) {
    client::Connection connection(io::Fd(::dup(peer.socket.get())));
    while (auto message = connection.receive({})) {
      const std::lock_guard lock(mutex_);
      take({std::move(*message), &peer});
      changed_.notify_all();
    }
    const std::lock_guard lock(mutex_);
    if (std::exchange(peer.subscribed, false)) ++ended_;
    changed_.notify_all();
  }

  void take(Request request) {
    const std::string_view method = View(request.message)["method"].text();
    if (method == "hello") {
      respond(request, Object{{"journal", "scripted"}});
    } else if (method == "event/subscribe") {
      const std::size_t after = request.params()["after"].integer().value_or(journal_.size());
      if (request.params()["client"]) owner_ = request.params()["client"].text();
      respond(request, Object{{"subscription", ++begun_}, {"seq", after}});
      for (std::size_t i = after; i < journal_.size(); ++i) send(*request.peer, journal_[i]);
      request.peer->subscribed = true;
    } else if (method == "event/unsubscribe") {
      ++unsubscribe_requests_;
      respond(request, Object{});
    } else {
      requests_.push_back(std::move(request));
    }
  }

  static void respond(const Request& request, Json result) {
    send(*request.peer, rpc::response(request.message.at("id"), std::move(result)));
  }

  // A socket holds only a few hundred small writes, so this may have to wait for the reader.
  static void send(const Peer& peer, const Object& message) {
    const std::string frame = print_json(message) + "\n";
    for (std::string_view rest = frame; !rest.empty();) {
      const std::size_t sent = io::send_some(peer.socket.get(), rest).value_or(rest.size());
      rest.remove_prefix(sent);
      if (sent > 0) continue;
      ASSERT_TRUE(client::wait_for(peer.socket.get(), POLLOUT, client::Until{}.within(60'000)));
    }
  }

  const std::string home_ = testing::TempDir() + "berth-" + io::random_uuid();
  io::Fd listener_;
  io::Pipe ending_ = io::make_pipe().value();
  std::thread accepting_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Peer> peers_;
  std::deque<Request> requests_;
  std::vector<Object> journal_;
  std::string owner_;
  int begun_ = 0;
  int ended_ = 0;
  int unsubscribe_requests_ = 0;
};

}  // namespace berth
