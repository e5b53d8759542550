// The calls of one initialized client.
#pragma once

#include <memory>

#include "app_server/subscription.h"

namespace berth::bridges::app_server {

inline constexpr std::size_t kMaxThreads = 256;  // That one client follows.

// Any thread may use it.
class Methods {
 public:
  explicit Methods(Client& client) : client_(client) {}

  bool has(std::string_view method) const;
  // Replies, now or once the call's turn begins.
  void serve(std::string_view method, const Call& call);
  // Takes a response to one of our requests.
  void settle(View response, const std::stop_token& stop);
  // After the last call: stops following, and deletes the sessions of ephemeral threads.
  void close(const std::stop_token& stop);

 private:
  // One that succeeds has seen to its reply.
  using Method = Result<> (Methods::*)(const Call&);
  static const std::map<std::string_view, Method>& table();

  Result<> start_thread(const Call& call);
  Result<> start_title_thread(const Call& call);
  Result<> resume_thread(const Call& call);
  Result<> fork_thread(const Call& call);
  Result<> revert_thread(const Call& call);
  Result<> read_thread(const Call& call);
  Result<> list_threads(const Call& call);
  Result<> list_loaded(const Call& call);
  Result<> list_turns(const Call& call);
  Result<> list_items(const Call& call);
  Result<> name_thread(const Call& call);
  Result<> update_thread(const Call& call);
  Result<> unsubscribe(const Call& call);
  Result<> start_turn(const Call& call);
  Result<> steer_turn(const Call& call);
  Result<> interrupt_turn(const Call& call);
  Result<> resolve_approval(const Call& call);
  Result<> list_models(const Call& call);
  Result<> list_modes(const Call& call);
  Result<> compact_thread(const Call& call);
  Result<> start_review(const Call& call);
  Result<> list_skills(const Call& call);

  Result<> reply(const Call& call, Object result);
  Result<Json> session(View thread, const Call& call);
  Result<Turns> history(const Call& call);
  Result<Json> description(const Call& call);
  Result<std::string> protocol(const Call& call);
  Result<Object> creation(const Call& call, bool is_native);
  Result<std::string> new_thread_id(const Call& call);
  Result<> check_unchanged(View session, const Call& call) const;
  Result<> set_model(View session, View model, const Call& call);
  Result<> set_effort(View session, const Call& call);
  Result<> send_command(const Call& call, std::string_view name, std::string_view text,
                        std::optional<Object> result);
  Result<> follow(View thread, const Call& call);
  Result<std::shared_ptr<Subscription>> subscription(const Call& call);
  std::shared_ptr<Subscription> owner_of(std::string_view request);
  bool refuse_title_turn(const Call& call);

  Client& client_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Subscription>> subscriptions_;
  std::set<std::string> ephemeral_;
  std::set<std::string> title_threads_;

  std::mutex describing_;
  Json description_;
};

}  // namespace berth::bridges::app_server
