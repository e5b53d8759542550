// Makes each changing call happen once, and answers it only after its effect is stored.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reactor/context.h"
#include "sessions/sessions.h"

namespace berth::daemon {

struct Caller {
  std::int64_t client = 0;
  std::optional<Json> id;
};

struct Answer {
  Caller caller;
  Result<std::string> result;  // JSON text.
};

class Receipts {
 public:
  explicit Receipts(Context& context) : context_(context) {}

  // Returns the op under which to run the call, or nothing if it is a repeat or a conflict. Either
  // way the caller gets an answer from `finish`. `op_id` is empty for a call that has none.
  std::optional<std::string> begin(const std::string& op_id, std::string hash, Caller caller);

  // For a call that changes nothing, and is answered later all the same.
  std::string begin_slow_read(Caller caller);

  // Empty for a call that had none.
  static std::string_view op_id_of(std::string_view op);

  // Adds to the result of a call that began in this pass.
  void annotate(const std::string& op, Object extra);
  // For a call that began in this pass, and reached no session.
  void answer(const std::string& op, Result<Object> result);

  // For a read that went on as a job. It has no op, and its result is JSON text.
  void answer_read(Caller caller, Result<std::string> json) {
    due_.push_back({std::move(caller), std::move(json)});
  }
  // Whether this pass has nothing to store or to answer.
  bool is_idle() const;

  // A call that has had no effect yet gets no receipt until the pass in which it is resumed. That
  // is false if it has been answered meanwhile.
  void suspend(const std::string& op);
  bool resume(const std::string& op);

  // Writes receipts into the open transaction: for the replies, and for what is still in flight.
  void store(std::vector<Replies> all);
  // The answers that are due, given how the commit went.
  std::vector<Answer> finish(const Result<>& commit);

 private:
  struct Flight {
    std::string hash;
    std::vector<std::pair<Caller, bool>> callers;  // With whether it is a repeat.
    bool is_new = false;                           // It began in this pass.
    bool is_read = false;
    bool is_suspended = false;
    std::int64_t number = 0;  // Of the session that replied.
    Object extra;
    std::optional<Result<Object>> result;
  };

  Context& context_;
  std::map<std::string, Flight> flights_;
  std::vector<Answer> due_;  // Whatever becomes of the commit.
};

}  // namespace berth::daemon
