// What a client can ask of a session. The members are the API's parameters.
#pragma once

#include <variant>

#include "core/host.h"
#include "core/past.h"
#include "core/types.h"

namespace berth::core {

// The first launch, with what is known of an adopted or forked conversation.
struct Start {
  std::vector<PastTurn> past;
  std::string title;  // The agent's own.
};

struct Send : Content {
  Delivery delivery = Delivery::queue;
  bool at_reset = false;
};

struct Edit {
  std::string message;
  std::string text;
};

struct Withdraw {
  std::string message;
};

struct ResumeQueue {};

struct Stop {
  std::string turn;
};

struct Answer {
  std::string ask;
  std::optional<Decision> decision;
  std::string reason;
  std::vector<std::string> answers;
};

struct Update {
  std::optional<std::string> title;
  std::optional<std::string> model;
  std::optional<std::string> account;  // Empty for none.
  bool when_idle = false;
};

struct Relaunch {
  bool when_idle = false;
};

// Lends the conversation to a client's process, which runs the agent's own terminal UI.
struct Lend {
  int pid = 0;
  std::string identity;  // Tells that process from a later one with its pid.
};

struct Reclaim {};

struct ReplaceTools {
  std::vector<Tool> tools;
  std::string client;
};

// From the server through which an agent gets its host tools.
struct CallTool {
  std::string name;
  Json arguments;
};

struct AnswerTool {
  std::string call;
  std::string text;
  bool failed = false;
};

// A request in the agent's own protocol.
struct Relay {
  std::string method;
  Object params;
};

struct AnswerRequest {
  std::string call;
  Json result;
  std::string error;
};

struct See {};
struct Close {};
struct Restore {};
struct Delete {};

using Action = std::variant<Start, Send, Edit, Withdraw, ResumeQueue, Stop, Answer, Update,
                            Relaunch, Lend, Reclaim, Close, Restore, Delete, ReplaceTools, CallTool,
                            AnswerTool, Relay, AnswerRequest, See>;

// Each call gets exactly one Reply, at once or later, and perhaps from a later daemon.
struct Call {
  std::string op;
  Action action;
  std::optional<std::int64_t> if_generation;
};

BOOST_DESCRIBE_STRUCT(Start, (), (past, title))
BOOST_DESCRIBE_STRUCT(Send, (Content), (delivery, at_reset))
BOOST_DESCRIBE_STRUCT(Edit, (), (message, text))
BOOST_DESCRIBE_STRUCT(Withdraw, (), (message))
BOOST_DESCRIBE_STRUCT(ResumeQueue, (), ())
BOOST_DESCRIBE_STRUCT(Stop, (), (turn))
BOOST_DESCRIBE_STRUCT(Answer, (), (ask, decision, reason, answers))
BOOST_DESCRIBE_STRUCT(Update, (), (title, model, account, when_idle))
BOOST_DESCRIBE_STRUCT(Relaunch, (), (when_idle))
BOOST_DESCRIBE_STRUCT(Lend, (), (pid, identity))
BOOST_DESCRIBE_STRUCT(Reclaim, (), ())
BOOST_DESCRIBE_STRUCT(ReplaceTools, (), (tools, client))
BOOST_DESCRIBE_STRUCT(CallTool, (), (name, arguments))
BOOST_DESCRIBE_STRUCT(AnswerTool, (), (call, text, failed))
BOOST_DESCRIBE_STRUCT(Relay, (), (method, params))
BOOST_DESCRIBE_STRUCT(AnswerRequest, (), (call, result, error))
BOOST_DESCRIBE_STRUCT(See, (), ())
BOOST_DESCRIBE_STRUCT(Close, (), ())
BOOST_DESCRIBE_STRUCT(Restore, (), ())
BOOST_DESCRIBE_STRUCT(Delete, (), ())

}  // namespace berth::core
