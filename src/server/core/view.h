// A session as clients see it.
#pragma once

#include <string>

#include "core/state.h"

namespace berth::core {

BOOST_DEFINE_ENUM_CLASS(Status, starting, idle, working, asking, stopping, relaunching, external,
                        parked, closed)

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

// The settings of the current launch: with the change that it is to make, and with the model that
// the agent last had.
Settings settings_to_launch(const State& state);

// Refuses a call that was meant for another generation.
Result<> check_generation(const State& state, std::optional<std::int64_t> expected);

// "session 3", for messages.
std::string label_of(const State& state);

}  // namespace berth::core
