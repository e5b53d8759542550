// What binds a program's handlers to one session. The copies of a Session share it.
//
// One thread, the reader, follows the session and starts a task, a thread, for each call of a
// handler. No code of the program runs, and no handler is destroyed, under the lock.
#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <thread>

#include "sdk/link.h"

namespace berth::sdk::detail {

// Waits for `thread`, unless that is the calling one.
void join_unless_self(std::thread& thread);

// Handlers are shared, so that a running call keeps its own when they are replaced.
struct AskHandlers {
  ApprovalHandler on_approval;
  QuestionHandler on_question;
};
using ToolHandlers = std::map<std::string, std::shared_ptr<const ToolHandler>>;

ToolHandlers handlers_of(const std::vector<Tool>& tools);

class Binding : public std::enable_shared_from_this<Binding> {
 public:
  // `owner` is the id under which it owns host tools. Each binding has its own, so that two on one
  // session never both run a call.
  Binding(std::shared_ptr<Link> link, std::string session, std::string owner, AskHandlers asks,
          ToolHandlers tools);

  // Serves `open_asks` and what comes after the seq `after`, until the last copy of the Session
  // is destroyed.
  Result<Session> attach(std::int64_t after, const std::vector<Json>& open_asks,
                         const Patience& patience);
  void detach();

  Result<> set_tools(const std::vector<Tool>& tools, const Patience& patience);

  const std::shared_ptr<Link>& link() const { return link_; }
  const std::string& session() const { return session_; }
  std::stop_token detached() const { return detached_.get_token(); }

 private:
  using Work = std::function<void(const std::stop_token&)>;
  using Refusal = std::function<Object(const std::string& why)>;

  struct Task {
    std::string key;  // Names the call or ask that it serves.
    std::stop_source stop;
    std::thread thread;
    bool done = false;
  };

  // One call of `set_tools`.
  struct Change {
    std::optional<Result<>> result;
  };

  void read(Feed& feed, const std::vector<Json>& open_asks);
  void take(const Event& event);
  void take_call(const ToolCalled& call);
  void take_ask(const AskOpened& ask);
  void serve(std::string key, const char* method, const Object& target, const Refusal& refusal,
             std::function<std::optional<Object>(const std::stop_token&)> handle);
  Result<> answer(const char* method, Object target, const Object& answer,
                  const std::stop_token& stop);

  std::shared_ptr<const AskHandlers> ask_handlers();
  std::shared_ptr<const ToolHandler> tool_named(const std::string& name,
                                                const std::stop_token& stop);
  void finish(const std::shared_ptr<Change>& change, Result<> result, ToolHandlers tools);

  Result<> start(std::string key, Work work);
  void cancel(const std::string& key);
  void release();

  const std::shared_ptr<Link> link_;
  const std::string session_;
  const std::string owner_;
  std::stop_source detached_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<const AskHandlers> asks_;
  ToolHandlers tools_;
  std::list<std::shared_ptr<Change>> changes_;  // Only the first may have gone out.
  std::list<Task> tasks_;
  std::thread reader_;
  std::thread::id reading_;  // The reader, while it is subscribed.
};

}  // namespace berth::sdk::detail
