// Follows one message from its acceptance to the end of its turn.
#pragma once

#include <string>

#include "api/events.h"

namespace berth::api {

class MessageWatch {
 public:
  explicit MessageWatch(std::string message) : message_(std::move(message)) {}

  // Takes the session's events, from no later than the message's acceptance. It fails once the
  // message will not run, or not without a person: the error's `what` is then the message's state.
  // One that is held until some time will run by itself.
  Result<> take(const Event& event);

  const std::string& message() const { return message_; }
  // The one that it opened or joined. Empty until then.
  const std::string& turn() const { return turn_; }
  bool is_in_turn(const Event& event) const { return !turn_.empty() && event.turn == turn_; }
  const std::optional<events::TurnEnded>& end() const { return end_; }

 private:
  std::string message_;
  std::string turn_;
  std::optional<Millis> until_;
  std::optional<events::TurnEnded> end_;
};

}  // namespace berth::api
