#include "api/message_watch.h"

#include <fmt/format.h>

namespace berth::api {

Result<> MessageWatch::take(const Event& event) {
  using namespace events;
  if (event.is<SessionDeleted>()) return not_found("session", "the session was removed");
  if (event.is<TurnEnded>() && is_in_turn(event)) end_ = event.as<TurnEnded>();
  if (View(event.data)["message"].text() != message_) return {};
  if (const auto accepted = event.as<MessageAccepted>()) until_ = accepted->until;
  const auto changed = decode_leniently<MessageChanged>(event.data);
  const MessageState state = changed.state;
  if (state != MessageState::held) until_.reset();
  if (turn_.empty() && (event.is<TurnStarted>() || state == MessageState::delivered)) {
    turn_ = event.turn.value_or(changed.turn);
  }
  // Once it has a turn, that turn's end says the rest.
  const bool is_stranded =
      state > MessageState::delivered || (state == MessageState::held && !until_);
  if (state != MessageState::rejected && !(is_stranded && turn_.empty())) return {};
  return fail({state == MessageState::rejected ? ErrorKind::agent : ErrorKind::conflict,
               fmt::format("message {} is {}{}{}", message_, name_of(state),
                           changed.reason.empty() ? "" : ": ", changed.reason),
               std::string(name_of(state))});
}

}  // namespace berth::api
