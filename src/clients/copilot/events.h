// berth's events, as Copilot's. It does no I/O, and the same journal always gives the same events.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/time.h"

namespace berth::bridges::copilot {

inline constexpr std::string_view kFirstMode = "interactive";

// In Copilot's words.
std::string_view mode_of(View session);

class Events {
 public:
  // `session` is as berth lists it. Where it relays, Copilot's own events pass for all that berth
  // does not decide itself.
  explicit Events(View session);

  // Takes each of the session's events, in order, from its first.
  std::vector<Object> translate(View event);

  // One that is in no journal.
  Object make(std::string_view type, Object data, Millis time, const std::string& id) const;

 private:
  void emit(std::string_view type, Object data);
  void on_course(std::string_view type, View data);
  void on_status(View data);
  void on_turn_end(View data);
  void tell_message(const std::string& message, std::string_view delivery);
  void on_item(std::string_view type, View data);
  void on_tool_item(std::string_view type, const std::string& id, View data);
  void on_ask(View data);
  void on_resolved(View data);
  void on_call(std::string_view type, View data);
  void on_native(View native);
  void note_subagent();
  void end_subagents(std::string_view of_item);
  std::string call_id_of(View data);

  std::string session_;
  std::string cwd_;
  bool is_native_;

  View event_;
  std::vector<Object> out_;
  Json parent_;
  std::string model_;
  std::string mode_{kFirstMode};
  std::string title_;
  bool has_started_ = false;
  bool owes_idle_ = false;
  bool was_aborted_ = false;
  std::string turn_message_;
  std::map<std::string, Json> messages_;  // That the agent has yet to be told.
  std::map<std::string, Json> items_;     // The open tools, with their output's end as `text`.
  std::string newest_item_;               // Of the main agent's tools.
  std::map<std::string, std::string> subagents_;  // The item that started each.
  std::set<std::string> questions_;

  bool has_native_error_ = false;
  Json native_request_;                          // That the next ask or call stands for.
  std::map<std::string, std::string> call_ids_;  // Copilot's, by berth's.
  std::vector<std::string> sent_;                // Messages that Copilot has yet to echo.
};

}  // namespace berth::bridges::copilot
