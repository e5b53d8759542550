#include "codex/turns.h"

#include <cctype>

#include "adapters/translate.h"
#include "base/text.h"
#include "codex/shapes.h"

namespace berth::homes::codex {
namespace {

using core::ItemKind;
using core::Outcome;

// From snake_case or PascalCase, which is how a rollout spells the names of the wire.
std::string camel_case(std::string_view name) {
  std::string camel;
  bool starts_word = false;
  for (const unsigned char c : name) {
    if (c != '_')
      camel += static_cast<char>(starts_word     ? std::toupper(c)
                                 : camel.empty() ? std::tolower(c)
                                                 : c);
    starts_word = c == '_';
  }
  return camel;
}

std::string joined(View parts, std::string_view separator) {
  std::string text;
  for (const View part : parts.items()) {
    if (!text.empty()) text += separator;
    text += part.is_string() ? part.text() : part["text"].text();
  }
  return text;
}

// As a shell would take the words.
std::string command_line(View words) {
  std::string line;
  for (const View word : words.items()) {
    if (!line.empty()) line += ' ';
    const bool is_plain = word.text().find_first_of(" \t\n'\"\\$`") == std::string_view::npos;
    std::string quoted;
    for (const char c : word.text()) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
    line += is_plain ? quoted : "'" + quoted + "'";
  }
  return line;
}

Array wire_changes(View by_path) {
  Array changes;
  for (const auto& entry : by_path.object()) {
    const View change = entry.value();
    changes.push_back(
        Object{{"path", entry.key()},
               {"kind",
                Object{{"type", change["type"].text()}, {"move_path", change["move_path"].json()}}},
               {"diff", change[change["content"] ? "content" : "unified_diff"].text()}});
  }
  return changes;
}

// The item as the app server would have sent it.
Json wire_item(View item) {
  Object wire;
  for (const auto& field : item.object()) wire[camel_case(field.key())] = field.value();
  const std::string type = camel_case(item["type"].text());
  wire["type"] = type;
  if (type == "agentMessage") {
    wire["text"] = joined(item["content"], "");
  } else if (type == "reasoning") {
    put(wire, "summary", item["summary_text"]);
    put(wire, "content", item["raw_content"]);
  } else if (type == "fileChange") {
    wire["changes"] = wire_changes(item["changes"]);
  } else if (type == "commandExecution") {
    wire["command"] = command_line(item["command"]);
  }
  return wire;
}

core::TurnEnded end_from(View event) {
  const View error = event["error"];
  if (!error) return {Outcome::completed};
  const Json turn =
      Object{{"error", Object{{"message", error["message"].text()},
                              {"codexErrorInfo", camel_case(error["codex_error_info"].text())}}}};
  return adapters::codex::end_from(turn);
}

void add_event(Turns& turns, View event) {
  const std::string_view type = event["type"].text();
  if (type == "task_started") {
    turns.begin();
    turns.current().mark = event["turn_id"].text();
  } else if (type == "task_complete") {
    turns.end(end_from(event));
  } else if (type == "turn_aborted") {
    turns.end({Outcome::interrupted});
  } else if (type == "item_completed") {
    // A command that outlived its turn is recorded in the midst of a later one.
    if (event["turn_id"].text() != turns.current().mark) return;
    turns.add(adapters::codex::item_from(wire_item(event["item"]), true));
  } else if (type == "agent_message") {
    turns.add_prose(ItemKind::text, event["message"].text());
  } else if (type == "agent_reasoning") {
    turns.add_prose(ItemKind::reasoning, event["text"].text());
  } else if (type == "thread_rolled_back") {
    turns.drop(static_cast<std::size_t>(event["num_turns"].integer().value_or(0)));
  }
}

void add_call(Turns& turns, View call) {
  const std::string_view type = call["type"].text();
  core::ItemChanged item{.key = call["call_id"].string()};
  if (is_one_of(type, {"function_call", "custom_tool_call"})) {
    const Json input = parse_json(call["arguments"].text()).value_or(call["input"].json());
    item.fields = {{"name", call["name"].text()}, {"title", call["name"].text()}};
    put(item.fields, "input", View(input));
    put(item.fields, "title", View(input)["cmd"]);
    put(item.fields, "command", View(input)["cmd"]);
  } else if (type.ends_with("_call_output") && turns.open_kind(item.key)) {
    item.text = call["output"].is_string() ? call["output"].string() : joined(call["output"], "\n");
    item.status = core::ItemStatus::completed;
  } else {
    return;
  }
  turns.add(std::move(item));
}

}  // namespace

std::optional<std::string> message_in(View record) {
  const View event = record["payload"];
  if (record["type"].text() != "event_msg") return std::nullopt;
  if (event["type"].text() == "user_message") return event["message"].string();
  if (event["type"].text() != "item_completed" || event["item"]["type"].text() != "UserMessage") {
    return std::nullopt;
  }
  return adapters::content_text(event["item"]["content"]);
}

void add_record(Turns& turns, View record, bool has_items) {
  const std::string_view type = record["type"].text();
  if (auto message = message_in(record)) {
    // The oldest rollouts mark neither the start of a turn nor its end.
    if (turns.current().mark.empty()) {
      turns.begin();
      turns.end({Outcome::completed});
    }
    turns.add_message(std::move(*message));
  } else if (type == "event_msg") {
    add_event(turns, record["payload"]);
  } else if (type == "response_item" && !has_items) {
    add_call(turns, record["payload"]);
  }
}

}  // namespace berth::homes::codex
