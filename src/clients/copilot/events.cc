#include "copilot/events.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"
#include "copilot/shapes.h"

namespace berth::bridges::copilot {
namespace {

// Copilot repeats all of a tool's output so far in each event.
constexpr std::size_t kMaxPartialOutputBytes = 16 * kKiB;

bool is_ephemeral(std::string_view type) {
  return type.ends_with("_delta") || type.starts_with("user_input.") ||
         is_one_of(type, {"session.idle", "session.title_changed", "assistant.usage",
                          "tool.execution_partial_result"});
}

// berth decides these, whatever Copilot says.
bool is_berths(std::string_view type) {
  return type.starts_with("external_tool.") || type.starts_with("user_input.") ||
         is_one_of(type, {"session.idle", "session.start", "session.resume", "session.shutdown",
                          "session.mode_changed", "permission.requested", "permission.completed"});
}

Object subagent_data(const std::string& item) {
  return {{"toolCallId", item}, {"agentName", "task"}, {"agentDisplayName", "Sub-agent"}};
}

}  // namespace

std::string_view mode_of(View session) {
  const std::string_view mode = session["mode"].text();
  return is_one_of(mode, {"plan", "autopilot"}) ? mode : kFirstMode;
}

Events::Events(View session)
    : session_(id_of(session)),
      cwd_(session["cwd"].string()),
      is_native_(session["relay"].is_true()) {}

Object Events::make(std::string_view type, Object data, Millis time, const std::string& id) const {
  Object event{{"type", type},
               {"id", id},
               {"parentId", parent_},
               {"timestamp", date_of(time)},
               {"data", std::move(data)}};
  if (is_ephemeral(type)) event["ephemeral"] = true;
  return event;
}

void Events::emit(std::string_view type, Object data) {
  const std::string id = fingerprint(fmt::format("{} {} {}", event_["session"].text(),
                                                 event_["seq"].integer().value_or(0), out_.size()));
  Object& event =
      out_.emplace_back(make(type, std::move(data), event_["time"].integer().value_or(0), id));
  put(event, "agentId", event_["subagent"].text());
  if (!is_ephemeral(type)) parent_ = id;
}

std::vector<Object> Events::translate(View event) {
  event_ = event;
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  if (!std::exchange(has_started_, true)) {
    emit("session.start", {{"sessionId", session_},
                           {"version", 1},
                           {"producer", "berth"},
                           {"copilotVersion", BERTH_VERSION},
                           {"startTime", date_of(event["time"].integer().value_or(0))},
                           {"context", Object{{"cwd", cwd_}}}});
  }
  if (!is_native_) note_subagent();
  if (type == "agent.notified") {
    if (data["method"].text() == "session.event") on_native(data["params"]["event"]);
  } else if (type == "ask.opened") {
    on_ask(data);
  } else if (type == "ask.resolved") {
    on_resolved(data);
  } else if (type.starts_with("tool.")) {
    on_call(type, data);
  } else if (!type.starts_with("item.")) {
    on_course(type, data);
  } else if (!is_native_) {
    on_item(type, data);
  }
  return std::exchange(out_, {});
}

void Events::on_course(std::string_view type, View data) {
  const std::string message = data["message"].string();
  const std::string_view state = data["state"].text();
  if (type == "session.changed") {
    on_status(data);
  } else if (type == "turn.ended") {
    on_turn_end(data);
  } else if (is_native_) {
    if (state == "sent") sent_.push_back(message);
  } else if (type == "notice") {
    emit("session.info", {{"infoType", "notice"}, {"message", data["text"].text()}});
  } else if (type == "turn.started") {
    turn_message_ = message;
    tell_message(message, owes_idle_ ? "queued" : "idle");
    emit("assistant.turn_start", {{"turnId", event_["turn"].text()}});
  } else if (type.starts_with("message.")) {
    if (type == "message.accepted") messages_[message] = data.json();
    if (data["text"] && messages_.contains(message))
      messages_[message].as_object()["text"] = data["text"].text();
    if (state == "delivered" && (event_["turn"] || data["turn"])) tell_message(message, "steering");
    if (is_one_of(state, {"withdrawn", "rejected", "unconfirmed"})) messages_.erase(message);
  }
}

void Events::tell_message(const std::string& message, std::string_view delivery) {
  const auto node = messages_.extract(message);
  if (node.empty()) return;
  Object data = user_message(node.mapped());
  data["delivery"] = delivery;
  emit("user.message", std::move(data));
}

void Events::on_status(View data) {
  const std::string model = data["model"].string();
  if (const std::string old = std::exchange(model_, model);
      !is_native_ && !old.empty() && old != model) {
    emit("session.model_change", {{"previousModel", old}, {"newModel", model}});
  }
  const std::string mode(mode_of(data));
  if (const std::string old = std::exchange(mode_, mode); old != mode)
    emit("session.mode_changed", {{"previousMode", old}, {"newMode", mode}});
  const std::string title = data["title"].string();
  if (std::exchange(title_, title) != title && !is_native_)
    emit("session.title_changed", {{"title", title}});
  // While messages are queued, one turn follows another with no such status between them.
  if (!is_one_of(data["status"].text(), {"idle", "parked", "closed"}) ||
      !std::exchange(owes_idle_, false))
    return;
  emit("session.idle", was_aborted_ ? Object{{"aborted", true}} : Object{});
}

void Events::on_turn_end(View data) {
  const std::string_view outcome = data["outcome"].text();
  owes_idle_ = true;
  was_aborted_ = outcome == "interrupted";
  sent_.clear();
  call_ids_.clear();
  if (!is_native_) {
    end_subagents("");
    if (data["usage"]) emit("assistant.usage", usage_of(data["usage"], model_));
    if (was_aborted_) emit("abort", {{"reason", "user_initiated"}});
    emit("assistant.turn_end", {{"turnId", event_["turn"].text()}});
  }
  if (!std::exchange(has_native_error_, false) && is_one_of(outcome, {"failed", "lost"})) {
    emit("session.error", error_of(data["error"]));
  }
}

void Events::on_item(std::string_view type, View data) {
  const std::string_view kind = data["kind"].text();
  const std::string id = data["item"].string();
  if (kind != "text" && kind != "reasoning") {
    if (kind != "other") on_tool_item(type, id, data);
    return;
  }
  const bool is_text = kind == "text";
  Object told{{is_text ? "messageId" : "reasoningId", id}};
  if (type == "item.delta") {
    told["deltaContent"] = data["text"].text();
    emit(is_text ? "assistant.message_delta" : "assistant.reasoning_delta", std::move(told));
  } else if (type == "item.completed" && data["status"].text() == "completed") {
    told["content"] = data["text"].text();
    if (is_text && !event_["subagent"]) put(told, "originatingMessageId", turn_message_);
    emit(is_text ? "assistant.message" : "assistant.reasoning", std::move(told));
  }
}

void Events::on_tool_item(std::string_view type, const std::string& id, View data) {
  if (type == "item.started") {
    items_[id] = data.json();
    if (!event_["subagent"]) newest_item_ = id;
    return emit("tool.execution_start", tool_start(data));
  }
  const auto item = items_.find(id);
  if (item == items_.end()) return;
  Object& fields = item->second.as_object();
  if (type == "item.updated") {
    merge(fields, data.object());
  } else if (type == "item.delta") {
    std::string output = View(fields["text"]).string() + data["text"].string();
    if (output.size() > kMaxPartialOutputBytes)
      output.erase(0, prefix_within(output, output.size() - kMaxPartialOutputBytes).size());
    fields["text"] = output;
    emit("tool.execution_partial_result", {{"toolCallId", id}, {"partialOutput", output}});
  } else {
    items_.erase(item);
    end_subagents(id);
    emit("tool.execution_complete", tool_end(data));
    if (data["name"].text() != "task_finish" || data["status"].text() != "completed") return;
    emit("session.task_complete", {{"summary", data["text"].text()}, {"success", true}});
  }
}

void Events::note_subagent() {
  if (!event_["subagent"] || !subagents_.emplace(event_["subagent"].string(), newest_item_).second)
    return;
  Object data = subagent_data(newest_item_);
  const auto item = items_.find(newest_item_);
  data["agentDescription"] = item != items_.end() ? View(item->second)["title"].text() : "";
  emit("subagent.started", std::move(data));
}

// With no item, all of them.
void Events::end_subagents(std::string_view of_item) {
  std::erase_if(subagents_, [&](const auto& subagent) {
    if (!of_item.empty() && subagent.second != of_item) return false;
    emit("subagent.completed", subagent_data(subagent.second));
    out_.back()["agentId"] = subagent.first;
    return true;
  });
}

// That of the tool which an ask or a call belongs to.
std::string Events::call_id_of(View data) {
  const std::string call = data["call"].string();
  if (!is_native_) return data["item"] ? data["item"].string() : call;
  return call_ids_.emplace(call, View(native_request_)["toolCallId"].string()).first->second;
}

void Events::on_ask(View data) {
  const std::string ask = data["ask"].string();
  if (data["kind"].text() == "question") {
    questions_.insert(ask);
    Object asked = question_of(data["questions"].at(0));
    asked["requestId"] = ask;
    return emit("user_input.requested", std::move(asked));
  }
  Object asked{{"requestId", ask}};
  if (is_native_ && !data["call"] && View(native_request_)["permissionRequest"]) {
    asked = std::exchange(native_request_, {}).as_object();
    asked["requestId"] = ask;
  } else {
    const auto item = items_.find(data["item"].string());
    Object request = permission_request(data, item != items_.end() ? View(item->second) : View());
    put(request, "toolCallId", call_id_of(data));
    asked["permissionRequest"] = std::move(request);
  }
  // That keeps a client's handler from being asked what is already decided.
  if (data["automatic"].is_true()) asked["resolvedByHook"] = true;
  emit("permission.requested", std::move(asked));
}

void Events::on_resolved(View data) {
  Object told{{"requestId", data["ask"].text()}};
  if (questions_.erase(data["ask"].string()) > 0) {
    put(told, "answer", data["answers"].at(0));
    return emit("user_input.completed", std::move(told));
  }
  told["result"] = permission_result(data);
  emit("permission.completed", std::move(told));
}

void Events::on_call(std::string_view type, View data) {
  Object told{{"requestId", data["call"].text()}};
  if (type == "tool.settled") return emit("external_tool.completed", std::move(told));
  merge(told, {{"sessionId", session_},
               {"toolCallId", call_id_of(data)},
               {"toolName", data["name"].text()},
               {"arguments", data["arguments"].json()}});
  emit("external_tool.requested", std::move(told));
}

void Events::on_native(View native) {
  const std::string_view type = native["type"].text();
  Json conformed = native["data"].json();
  conform(type, conformed);
  if (type == "permission.requested" || type == "external_tool.requested")
    native_request_ = conformed;
  if (is_berths(type) || !conformed.is_object()) return;
  Object& data = (out_.emplace_back(native.object())["data"] = std::move(conformed)).as_object();
  if (native["agentId"]) return;
  if (type == "session.error") has_native_error_ = true;
  // A client knows a message by berth's id.
  if (type == "user.message" && native["data"]["source"].text() != "autopilot") {
    turn_message_ = sent_.empty() ? "" : sent_.front();
    if (!sent_.empty()) sent_.erase(sent_.begin());
    put(data, "messageId", turn_message_);
  }
  if (data.contains("originatingMessageId")) put(data, "originatingMessageId", turn_message_);
}

}  // namespace berth::bridges::copilot
