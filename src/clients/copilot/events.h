// berth's events, as Copilot's. It does no I/O, and the same journal always gives the same events.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/transcript.h"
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
  std::vector<Object> translate(const api::Event& event);

  // One that is in no journal.
  Object make(std::string_view type, Object data, Millis time, const std::string& id) const;

 private:
  void emit(std::string_view type, Object data);
  void on_course(const api::Change& change);
  void on_status(View data);
  void on_turn_end(View data);
  void tell_message(const api::MessageEntry& message, std::string_view delivery);
  void on_item(const api::ItemEntry& item);
  void on_tool_item(const api::ItemEntry& item);
  void on_ask(View data);
  void on_resolved(const api::AskEntry& ask, View data);
  void on_call(View data);
  void on_native(View native);
  void note_subagent();
  void end_subagents(std::string_view of_item);
  std::string call_id_of(View data);
  Json fields_of(const std::string& item) const;

  std::string session_;
  std::string cwd_;
  bool is_native_;

  api::Transcript transcript_;
  const api::Event* event_ = nullptr;  // While it is translated.
  std::vector<Object> out_;
  Json parent_;
  std::string model_;
  std::string mode_{kFirstMode};
  std::string title_;
  bool has_started_ = false;
  bool owes_idle_ = false;
  bool was_aborted_ = false;
  std::string turn_message_;
  std::string newest_item_;                       // Of the main agent's tools.
  std::map<std::string, std::string> subagents_;  // The item that started each.

  bool has_native_error_ = false;
  Json native_request_;                          // That the next ask or call stands for.
  std::map<std::string, std::string> call_ids_;  // Copilot's, by berth's.
  std::vector<std::string> sent_;                // Messages that Copilot has yet to echo.
};

}  // namespace berth::bridges::copilot
