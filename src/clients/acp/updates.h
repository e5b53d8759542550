// berth's events and ACP's shapes, to and from each other. None of this does I/O.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"

namespace berth::bridges::acp {

// Makes the `update` of session/update from each of a session's events, in order.
class Updates {
 public:
  std::vector<Object> translate(View event);

  // Until this is called, an item's text is held back until it is whole. Gives what is held.
  std::vector<Object> go_live();

  // The editor shows this message already.
  void omit(const std::string& message) { messages_.erase(message); }

 private:
  struct Prose {
    bool is_thought = false;
    std::string held;
    std::size_t sent_bytes = 0;
  };

  void on_message(std::string_view type, View event);
  void on_prose(std::string_view type, View event);
  void on_tool(std::string_view type, View data);
  void say(std::string_view type, const std::string& id, std::string_view text);
  void flush(const std::string& id, Prose& prose);

  std::vector<Object> out_;
  bool is_live_ = false;
  std::string title_;
  std::map<std::string, std::string> messages_;  // That have not reached the agent.
  std::map<std::string, Prose> prose_;
};

// The parameters of message/send, without the session.
Result<Object> message_from(View params);

// The response to a prompt, from the data of its turn.ended.
Object prompt_response(const Json& id, View ended);

// The parameters of session/request_permission, without the session.
Object permission_request(View ask);
// The parameters of ask/answer, without the session and the ask.
Object decision_from(View reply);
Object answers_from(View reply, std::size_t count);

}  // namespace berth::bridges::acp
