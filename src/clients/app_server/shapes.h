// The protocol's objects, to and from the API's. No I/O.
#pragma once

#include <string>
#include <string_view>

#include "app_server/server.h"
#include "base/json.h"

namespace berth::bridges::app_server {

// Stands for the model or effort of a session that has not named one.
inline constexpr std::string_view kDefault = "default";
inline constexpr std::string_view kProvider = "berth";

// The API's turn, item and ask ids are unique in a session, and the protocol's on a server.
// So those of session 3 are "3.t1" and so on.
std::string protocol_id(View session, std::string_view id);
std::string api_id(std::string_view id);

// Null, false, an empty list or object, and "default" ask for nothing.
bool is_set(View value);
std::string_view or_default(View text);
Json approval_policy_of(View session);

Object status_of(std::string_view status);
Object thread_of(View session);
// The reply to a start, resume or fork.
Object opened(View session);
// `end` is the data of `turn.ended`, if it has.
Object turn_of(std::string_view id, View end = {});
// From an item's fields so far.
Object item_of(View session, View item);
Object user_message_of(View session, View message);
Array steps_of(View plan);
Array models_of(View description);

struct Request {
  std::string_view method;
  Object params;
};
// For an `ask.opened` event. `item` holds the fields of the item that it is about, if any.
Request request_for(Dialect dialect, View session, View event, View item);
// The parameters of `ask/answer` for a client's answer to that event.
Result<Object> answer_from(Dialect dialect, View event, View answer);
std::string_view generic_decision(std::string_view decision);

// Codex's UI splits a command into words and quotes them anew, unless a shell wraps it. This wraps
// every command in a message.
void wrap_commands(Json& message);

// The parameters of `message/send` for a turn's `input`.
Result<Object> message_from(View input);

}  // namespace berth::bridges::app_server
