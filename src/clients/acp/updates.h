// berth's events and ACP's shapes, to and from each other. None of this does I/O.
#pragma once

#include <string>
#include <vector>

#include "api/transcript.h"

namespace berth::bridges::acp {

// Makes the `update` of session/update from each of a session's events, in order.
class Updates {
 public:
  std::vector<Object> translate(const api::Event& event);

  // Until this is called, an item's text is held back until it is whole. Gives what is held.
  std::vector<Object> go_live();

  // The editor shows this message already.
  void omit(const std::string& message) { omitted_ = message; }

 private:
  void on_item(const api::Event& event, const api::Change& change);
  void on_tool(const api::Event& event, const api::ItemEntry& item);
  void say(std::string_view type, const std::string& id, std::string_view text);
  void say(const api::ItemEntry& item, std::string_view text);

  api::Transcript transcript_;
  std::vector<Object> out_;
  bool is_live_ = false;
  std::string title_;
  std::string omitted_;
};

// The parameters of message/send, without the session.
Result<Object> message_from(View params);

// The response to a prompt, once its turn has ended.
Object prompt_response(const Json& id, const api::events::TurnEnded& ended);

// The parameters of session/request_permission, without the session.
Object permission_request(View ask);
// The parameters of ask/answer, without the session and the ask.
Object decision_from(View reply);
Object answers_from(View reply, std::size_t count);

}  // namespace berth::bridges::acp
