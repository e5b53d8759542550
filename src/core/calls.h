// What a client can ask of a session. The members are the API's parameters.
#pragma once

#include <variant>

#include "core/types.h"

namespace berth::core {

struct Start {};  // The first launch.

struct Send : Content {
  Delivery delivery = Delivery::queue;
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
  std::optional<std::string> model;
};

struct Close {};
struct Restore {};
struct Delete {};

using Action = std::variant<Start, Send, Edit, Withdraw, ResumeQueue, Stop, Answer, Update, Close,
                            Restore, Delete>;

// Each call gets exactly one Reply, at once or later, and perhaps from a later daemon.
struct Call {
  std::string op;
  Action action;
  std::optional<std::int64_t> if_generation;
};

BOOST_DESCRIBE_STRUCT(Start, (), ())
BOOST_DESCRIBE_STRUCT(Send, (Content), (delivery))
BOOST_DESCRIBE_STRUCT(Edit, (), (message, text))
BOOST_DESCRIBE_STRUCT(Withdraw, (), (message))
BOOST_DESCRIBE_STRUCT(ResumeQueue, (), ())
BOOST_DESCRIBE_STRUCT(Stop, (), (turn))
BOOST_DESCRIBE_STRUCT(Answer, (), (ask, decision, reason, answers))
BOOST_DESCRIBE_STRUCT(Update, (), (model))
BOOST_DESCRIBE_STRUCT(Close, (), ())
BOOST_DESCRIBE_STRUCT(Restore, (), ())
BOOST_DESCRIBE_STRUCT(Delete, (), ())

}  // namespace berth::core
