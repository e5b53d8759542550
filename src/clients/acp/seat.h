// An editor on one session.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "acp/updates.h"
#include "api/message_watch.h"
#include "connection/client.h"
#include "connection/workers.h"
#include "rpc/peer.h"

namespace berth::bridges::acp {

class Seat {
 public:
  // The client and the peer must outlive it. `has_forms` says whether the editor shows
  // elicitations.
  Seat(client::Client& daemon, rpc::Peer& peer, View session, bool has_forms);
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat();

  // Takes in the history, and with `replays` shows it.
  Result<> catch_up(bool replays, const std::stop_token& stop);
  // Shows the open asks, and all that happens from then on.
  void follow();

  // The response follows when the message's turn ends.
  Result<> prompt(const Json& id, View params, const std::stop_token& stop);
  // Its own prompt, and nothing else. With `turn`, only if the prompt opened that.
  void cancel(const std::stop_token& stop, std::string_view turn = {});

  Result<Json> change(std::string_view method, Object params, const std::stop_token& stop);

 private:
  struct Prompt {
    Json id;
    api::MessageWatch watch;
  };

  void show(const std::vector<Object>& updates);
  void on_event(const api::Event& event);
  void on_mode(const std::string& mode);
  void show_commands();
  void watch_prompt(const api::Event& event);
  void end_prompt(const Object& response);
  void on_ask(const api::Event& event);
  void put_ask(const api::Event& event, const std::stop_token& stop);

  client::Client& daemon_;
  rpc::Peer& peer_;
  std::string session_;
  std::int64_t number_;
  std::int64_t seq_ = 0;
  bool has_forms_;
  Updates updates_;
  std::vector<api::OpenAsk> open_asks_;  // Until `follow`.
  std::string first_mode_;
  std::string mode_;
  Object commands_;                  // As they were last shown.
  std::set<std::string> forgotten_;  // The turns that a load leaves out.
  std::map<std::string, std::stop_source> asks_;

  std::mutex mutex_;  // Held across a send, so that its events wait for its id.
  std::optional<Prompt> prompt_;

  client::Workers workers_;
  std::jthread watch_;
};

}  // namespace berth::bridges::acp
