// What happens in a session. docs/api.md describes each event; `Event::data` has all its fields.
// An enum reads `unknown` for a value that is newer than this library.
#pragma once

#include <berth/json.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::sdk {

enum class Status {
  unknown,
  starting,
  idle,
  working,
  asking,
  stopping,
  relaunching,
  external,
  parked,
  closed,
};
enum class MessageState {
  unknown,
  queued,
  held,
  sent,
  delivered,
  withdrawn,
  rejected,
  unconfirmed
};
enum class Outcome { unknown, completed, interrupted, failed, lost };
enum class ItemKind { unknown, text, reasoning, tool, file_change, plan, other };
enum class AskKind { unknown, approval, question };

// An event of any type, known to this library or not.
struct Event {
  std::int64_t seq = 0;  // Rises across all sessions.
  std::chrono::system_clock::time_point time{};
  std::string session{};
  std::string turn{};      // Empty outside a turn.
  std::string subagent{};  // Empty for the main agent.
  std::string type{};
  Json data{};

  // Its data as one of the structs below, if it has that type.
  template <class T>
  std::optional<T> as() const {
    if (type != T::kType) return std::nullopt;
    return T::from(data);
  }
};

struct BERTH_API MessageAccepted {
  static constexpr std::string_view kType = "message.accepted";
  static MessageAccepted from(const Json& data);
  std::string message{};
  MessageState state{};
  std::string text{};
  std::string display_text{};
  std::string source{};
};

struct BERTH_API MessageChanged {
  static constexpr std::string_view kType = "message.changed";
  static MessageChanged from(const Json& data);
  std::string message{};
  MessageState state{};
  std::optional<std::string> text{};  // After an edit.
  std::string reason{};
};

struct BERTH_API TurnStarted {
  static constexpr std::string_view kType = "turn.started";
  static TurnStarted from(const Json& data);
  std::string message{};  // Empty if the agent began the turn itself.
};

// A missing figure is unknown, not zero.
struct Usage {
  std::optional<std::int64_t> input_tokens{};
  std::optional<std::int64_t> cached_input_tokens{};
  std::optional<std::int64_t> output_tokens{};
  std::optional<std::int64_t> reasoning_tokens{};
  std::optional<double> cost_usd{};
};

struct BERTH_API TurnEnded {
  static constexpr std::string_view kType = "turn.ended";
  static TurnEnded from(const Json& data);
  Outcome outcome{};
  std::optional<Error> error{};  // If it failed or was lost.
  Usage usage{};
};

// What the item events share. Each sets the members that it brings news of.
struct Item {
  std::string item{};
  ItemKind kind{};
  std::string text{};
  std::string name{};
  std::string title{};
};

struct BERTH_API ItemStarted : Item {
  static constexpr std::string_view kType = "item.started";
  static ItemStarted from(const Json& data);
};

struct BERTH_API ItemUpdated : Item {
  static constexpr std::string_view kType = "item.updated";
  static ItemUpdated from(const Json& data);
  std::optional<std::string> tail{};  // Follows the text, in place of the last tail.
};

// `text` is the new part.
struct BERTH_API ItemDelta : Item {
  static constexpr std::string_view kType = "item.delta";
  static ItemDelta from(const Json& data);
};

// `text` is the whole.
struct BERTH_API ItemCompleted : Item {
  static constexpr std::string_view kType = "item.completed";
  static ItemCompleted from(const Json& data);
  std::string status{};  // "completed", "failed", "declined" or "interrupted".
};

struct Choice {
  std::string label{};
  std::string description{};
};

struct Question {
  std::string text{};
  std::string header{};
  std::vector<Choice> choices{};
  bool multiple = false;
};

struct BERTH_API AskOpened {
  static constexpr std::string_view kType = "ask.opened";
  static AskOpened from(const Json& data);
  std::string ask{};
  AskKind kind{};
  std::string title{};
  std::string detail{};  // Of an approval: the command, diff or arguments.
  std::string tool{};    // Of an approval for a host tool: its name.
  std::vector<Question> questions{};
  bool automatic = false;  // The session's policy answers it.
};

struct BERTH_API AskResolved {
  static constexpr std::string_view kType = "ask.resolved";
  static AskResolved from(const Json& data);
  std::string ask{};
  std::string decision{};  // "allow", "allow_always", "deny" or "answered".
  std::string by{};
};

struct BERTH_API ToolCalled {
  static constexpr std::string_view kType = "tool.called";
  static ToolCalled from(const Json& data);
  std::string call{};
  std::string name{};
  Json arguments{};
};

struct BERTH_API ToolSettled {
  static constexpr std::string_view kType = "tool.settled";
  static ToolSettled from(const Json& data);
  std::string call{};
  std::string status{};  // "completed", "failed" or "cancelled".
  std::string text{};
};

struct BERTH_API SessionChanged {
  static constexpr std::string_view kType = "session.changed";
  static SessionChanged from(const Json& data);
  Status status{};
  std::string model{};
  std::string title{};
};

struct BERTH_API Notice {
  static constexpr std::string_view kType = "notice";
  static Notice from(const Json& data);
  std::string text{};
};

}  // namespace berth::sdk
