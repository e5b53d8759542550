// A session as clients see it.
#pragma once

#include <string>

#include "core/state.h"

namespace berth::core {

BOOST_DEFINE_ENUM_CLASS(Status, starting, idle, working, asking, stopping, relaunching, parked,
                        closed)

// Always derived, so it cannot disagree with the state.
Status status_of(const State& state);

// What session.changed reports. A change in any of it is an event.
struct Summary {
  Status status = Status::starting;
  std::string reason;
  std::int64_t generation = 0;
  std::string conversation;
  std::string model;
  std::string account;
  std::string title;

  bool operator==(const Summary&) const = default;
};

Summary summary_of(const State& state);
Object describe(const Summary& summary);
Object describe(const State& state, const Queue& queue);
Object describe(const State& state, const Ask& ask);

Object describe(const Capabilities& capabilities);

// What the current launch has to ask the agent for, and get. Empty if any model will do.
const std::string& model_to_launch(const State& state);

// "session 3", for messages.
std::string label_of(const State& state);

}  // namespace berth::core
