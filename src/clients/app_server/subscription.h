// One client's following of one thread: its notifications, its asks and its turn calls.
#pragma once

#include <condition_variable>
#include <map>
#include <set>

#include "api/message_watch.h"
#include "app_server/channel.h"
#include "app_server/notifier.h"
#include "app_server/server.h"
#include "connection/client.h"
#include "connection/workers.h"

namespace berth::bridges::app_server {

// What the parts of one connection share.
struct Client {
  void send(Json message) const;
  void notify(std::string_view method, Object params) const;
  void respond(const Json& id, Result<Json> result) const;
  // For a call whose error would end Codex's UI: it is answered with a turn that fails at once,
  // which the UI shows. While the thread `is_busy`, a warning has to do.
  void refuse_softly(const Json& id, std::string_view thread, const Error& error,
                     bool is_busy) const;

  const Settings& settings;
  client::Client& daemon;
  Channel& channel;
  std::set<std::string, std::less<>> opted_out;  // Fixed by `initialize`, as is `is_codex_ui`.
  bool is_codex_ui = false;
};

// A request that is being served. It is answered exactly once.
struct Call {
  Json id;
  View params;
  std::stop_token stop;
};

// Any thread may use it. Events wait while a method runs, so a reply that it sends precedes the
// notifications that the call causes. A method that fails has not replied.
class Subscription {
 public:
  Subscription(Client& client, Json session);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  // Reads the history, replies with what `result` makes of it, shows what is open, and follows.
  Result<> begin(const Call& call, const std::function<Object(const Turns&)>& result);

  // The reply waits for the message's turn, unless `result` is given.
  Result<> send(const Call& call, const Object& message, std::optional<Object> result);
  Result<> interrupt(const Call& call);
  Result<> rename(const Call& call);

  bool owns(std::string_view request) const;
  // `approval/resolve`.
  Result<> resolve(const Call& call);
  // The client's response to a request. One that is no answer denies the ask.
  void settle(View response, const std::stop_token& stop);

 private:
  // A call that awaits its message's turn.
  struct Sender {
    Json id;
    api::MessageWatch watch;
    bool is_review = false;
  };

  struct Ask {
    Json event;
    bool is_settled = false;  // Its request is, and its `ask.resolved` is on the way.
  };

  Result<Json> change(std::string_view method, Object params, const std::stop_token& stop);
  Result<> answer(Ask& ask, Object answer, const std::stop_token& stop);
  Result<> cancel_own(const Call& call);
  void warn(std::string_view text);
  void take(const api::Event& event);
  void reply_to_send(const api::Event& event);
  void refuse_senders(const Error& error);
  void refuse(const Sender& sender, const Error& error);
  void track_ask(const api::Event& event);
  void show_ask(const std::string& request);
  void show_resolution(const api::Event& event);

  Client& client_;
  const Json session_;
  const Notify notify_;

  std::mutex mutex_;
  std::condition_variable_any progressed_;  // A sender has its reply.
  Notifier notifier_;
  std::map<std::string, Ask> asks_;        // The open ones, by the id of their request.
  std::map<std::string, Sender> senders_;  // By message.
  std::string own_turn_;                   // The last one that a message of this client opened,
  std::string own_message_;                // and that message.
  std::string interrupted_;                // The last turn that this client stopped.

  std::jthread watch_;
};

Result<Turns> read_turns(client::Client& daemon, View session, const std::stop_token& stop);

}  // namespace berth::bridges::app_server
