// The API's methods. docs/api.md and schema.json describe them.
//
// A read is answered at once, and so runs only while memory and journal agree: at the start of a
// pass. A change is answered through its receipt, after the commit.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "calls/client.h"
#include "calls/receipts.h"
#include "jobs/probes.h"
#include "sessions/sessions.h"

namespace berth::daemon {

inline constexpr std::size_t kMaxSlowReads = 16;

class Api {
 public:
  Api(Context& context, Sessions& sessions, Probes& probes, Receipts& receipts)
      : context_(context),
        sessions_(sessions),
        probes_(probes),
        receipts_(receipts),
        chores_(context.loop, kMaxSlowReads) {}

  static bool is_change(const std::string& method) {
    return changes().contains(method) || slow_reads().contains(method);
  }

  void read(Client& client, Request request);
  void change(std::int64_t client, Request request);

  // The replies of the slow reads that have ended.
  std::vector<core::Reply> poll();

  // Whether daemon/stop was called.
  bool should_stop() const { return should_stop_; }

 private:
  using Read = Result<std::string> (Api::*)(Client&, Object);
  using Change = Result<> (Api::*)(const std::string& op, Object);

  // reads.cc
  static const std::map<std::string, Read>& reads();
  Result<std::string> hello(Client&, Object params);
  Result<std::string> stop_daemon(Client&, Object params);
  Result<std::string> list_agents(Client&, Object params);
  Result<std::string> list_sessions(Client&, Object params);
  Result<std::string> get_session(Client&, Object params);
  Result<std::string> open_command(Client&, Object params);
  Result<std::string> list_queue(Client&, Object params);
  Result<std::string> list_asks(Client&, Object params);
  Result<std::string> list_tools(Client&, Object params);
  Result<std::string> subscribe(Client& client, Object params);
  Result<std::string> unsubscribe(Client& client, Object params);
  Result<std::string> read_events(Client&, Object params);
  Result<Hosted*> session_in(Object params);
  // 0 where no session is named.
  Result<std::int64_t> number_of(View reference);
  std::string with_seq(Object listing) const;

  // changes.cc
  static const std::map<std::string, Change>& changes();
  static const std::map<std::string, Change>& slow_reads();
  Result<> describe_agent(const std::string& op, Object params);
  Result<> update(const std::string& op, Object params);
  Result<> set_up(const std::string& op, Object params);
  template <class Action>
  Result<> call(const std::string& op, Object params);
  // Takes `session` and `ifGeneration` out of the parameters.
  Result<Hosted*> take_session(Object& params, std::optional<std::int64_t>& if_generation);

  // slow_reads.cc
  using SlowRead = std::function<Result<Object>(journal::Journal&, const std::stop_token&)>;
  Result<> read_slowly(const std::string& op, SlowRead read);
  Result<> search(const std::string& op, Object params);
  Result<> list_usage(const std::string& op, Object params);
  Result<> diff(const std::string& op, Object params);
  Result<> back_up(const std::string& op, Object params);
  Result<> check_journal(const std::string& op, Object params);

  // origins.cc
  Result<> create(const std::string& op, Object params);
  Result<> fork(const std::string& op, Object params);
  Result<> list_conversations(const std::string& op, Object params);
  Result<> begin(const std::string& op, core::State state, adapters::Setup setup,
                 core::Start start);
  Result<> check_unused(journal::Key key, const std::string& value, std::string_view remedy);

  // accounts.cc
  Result<std::string> list_accounts(Client&, Object params);
  Result<std::string> login(Client&, Object params);
  Result<> add_account(const std::string& op, Object params);
  Result<> remove_account(const std::string& op, Object params);

  Context& context_;
  Sessions& sessions_;
  Probes& probes_;
  Receipts& receipts_;
  Chores chores_;
  bool should_stop_ = false;
};

// Runs a method. An exception is a bug of ours, which costs that one call.
template <class Method>
auto guarded(Context& context, const std::string& name, Method method) -> decltype(method()) {
  try {
    return method();
  } catch (const std::exception& exception) {
    const std::string message = name + " failed inside the daemon: " + exception.what();
    context.log(message);
    return fail(ErrorKind::internal, message);
  }
}

}  // namespace berth::daemon
