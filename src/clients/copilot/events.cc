#include "copilot/events.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"
#include "copilot/shapes.h"

namespace berth::bridges::copilot {
namespace {

namespace events = api::events;

// Copilot repeats all of a tool's output so far in each event.
constexpr std::size_t kMaxPartialOutputBytes = 16 * kKiB;

bool is_ephemeral(std::string_view type) {
  return type.ends_with("_delta") || type.starts_with("user_input.") ||
         is_one_of(type,
                   {"session.idle", "session.title_changed", "session.snapshot_rewind",
                    "assistant.usage", "session.usage_info", "tool.execution_partial_result"});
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
  const std::string id =
      fingerprint(fmt::format("{} {} {}", event_->session, event_->seq, out_.size()));
  Object& event = out_.emplace_back(make(type, std::move(data), event_->time, id));
  put(event, "agentId", event_->subagent);
  if (!is_ephemeral(type)) parent_ = id;
}

std::vector<Object> Events::translate(const api::Event& event) {
  event_ = &event;
  const View data = event.data;
  const api::Change change = transcript_.take(event);
  if (!std::exchange(has_started_, true)) {
    emit("session.start", {{"sessionId", session_},
                           {"version", 1},
                           {"producer", "berth"},
                           {"copilotVersion", BERTH_VERSION},
                           {"startTime", date_of(event.time)},
                           {"context", Object{{"cwd", cwd_}}}});
  }
  if (!is_native_) note_subagent();
  if (event.is<events::AgentNotified>()) {
    if (data["method"].text() == "session.event") on_native(data["params"]["event"]);
  } else if (change.ask != nullptr) {
    change.ask->resolution ? on_resolved(*change.ask, data) : on_ask(data);
  } else if (event.is<events::ToolCalled, events::ToolSettled>()) {
    on_call(data);
  } else if (change.item == nullptr) {
    on_course(change);
  } else if (!is_native_) {
    on_item(*change.item);
  }
  event_ = nullptr;
  return std::exchange(out_, {});
}

void Events::on_course(const api::Change& change) {
  const api::MessageEntry* message = change.message;
  if (event_->is<events::SessionChanged>()) {
    on_status(event_->data);
  } else if (event_->is<events::TurnEnded>()) {
    on_turn_end(event_->data);
  } else if (is_native_) {
    if (message != nullptr && message->state == api::MessageState::sent)
      sent_.push_back(message->message);
  } else if (const auto notice = event_->as<events::Notice>()) {
    if (notice->compacted) emit("session.compaction_complete", {{"success", true}});
    emit("session.info", {{"infoType", "notice"}, {"message", notice->text}});
  } else if (event_->is<events::TurnStarted>()) {
    turn_message_ = message != nullptr ? message->message : "";
    if (message != nullptr) tell_message(*message, owes_idle_ ? "queued" : "idle");
    emit("assistant.turn_start", {{"turnId", event_->turn.value_or("")}});
  } else if (change.arrival == api::Change::Arrival::joins_turn) {
    tell_message(*message, "steering");
  }
}

void Events::tell_message(const api::MessageEntry& message, std::string_view delivery) {
  Object data = user_message(encode<api::Message>(message));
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
    if (const View context = data["context"]; context["usedTokens"] && context["limitTokens"]) {
      emit("session.usage_info", {{"currentTokens", context["usedTokens"].json()},
                                  {"tokenLimit", context["limitTokens"].json()},
                                  {"messagesLength", 0}});
    }
    if (was_aborted_) emit("abort", {{"reason", "user_initiated"}});
    emit("assistant.turn_end", {{"turnId", event_->turn.value_or("")}});
  }
  if (!std::exchange(has_native_error_, false) && is_one_of(outcome, {"failed", "lost"})) {
    emit("session.error", error_of(data["error"]));
  }
}

void Events::on_item(const api::ItemEntry& item) {
  if (!item.is_prose()) {
    if (item.kind != api::ItemKind::other) on_tool_item(item);
    return;
  }
  const bool is_text = item.kind == api::ItemKind::text;
  Object told{{is_text ? "messageId" : "reasoningId", item.item}};
  if (const auto delta = event_->as<events::ItemDelta>()) {
    told["deltaContent"] = delta->text;
    emit(is_text ? "assistant.message_delta" : "assistant.reasoning_delta", std::move(told));
  } else if (item.status == api::ItemStatus::completed) {
    told["content"] = item.text;
    if (is_text && item.subagent.empty()) put(told, "originatingMessageId", turn_message_);
    emit(is_text ? "assistant.message" : "assistant.reasoning", std::move(told));
  }
}

void Events::on_tool_item(const api::ItemEntry& item) {
  if (event_->is<events::ItemStarted>()) {
    if (item.subagent.empty()) newest_item_ = item.item;
    emit("tool.execution_start", tool_start(event_->data));
  } else if (!item.status) {
    const View data = event_->data;
    if (!data["text"] && !data["tail"]) return;
    const std::string end =
        std::string(suffix_within(item.text, kMaxPartialOutputBytes)) + item.tail;
    emit(
        "tool.execution_partial_result",
        {{"toolCallId", item.item}, {"partialOutput", suffix_within(end, kMaxPartialOutputBytes)}});
  } else {
    end_subagents(item.item);
    emit("tool.execution_complete", tool_end(event_->data));
    if (item.name != "task_finish" || item.status != api::ItemStatus::completed) return;
    emit("session.task_complete", {{"summary", item.text}, {"success", true}});
  }
}

// Null unless it is open, and berth's own account of it counts.
Json Events::fields_of(const std::string& item) const {
  const auto found = transcript_.open_items().find(item);
  if (is_native_ || found == transcript_.open_items().end()) return {};
  return encode<api::ItemFields>(found->second);
}

void Events::note_subagent() {
  if (event_->subagent.empty() || !subagents_.emplace(event_->subagent, newest_item_).second)
    return;
  Object data = subagent_data(newest_item_);
  data["agentDescription"] = View(fields_of(newest_item_))["title"].text();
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
    Object asked = question_of(data["questions"].at(0));
    asked["requestId"] = ask;
    return emit("user_input.requested", std::move(asked));
  }
  Object asked{{"requestId", ask}};
  if (is_native_ && !data["call"] && View(native_request_)["permissionRequest"]) {
    asked = std::exchange(native_request_, {}).as_object();
    asked["requestId"] = ask;
  } else {
    Object request = permission_request(data, fields_of(data["item"].string()));
    put(request, "toolCallId", call_id_of(data));
    asked["permissionRequest"] = std::move(request);
  }
  // That keeps a client's handler from being asked what is already decided.
  if (data["automatic"].is_true()) asked["resolvedByHook"] = true;
  emit("permission.requested", std::move(asked));
}

void Events::on_resolved(const api::AskEntry& ask, View data) {
  Object told{{"requestId", data["ask"].text()}};
  if (ask.kind == api::AskKind::question) {
    put(told, "answer", data["answers"].at(0));
    return emit("user_input.completed", std::move(told));
  }
  told["result"] = permission_result(data);
  emit("permission.completed", std::move(told));
}

void Events::on_call(View data) {
  Object told{{"requestId", data["call"].text()}};
  if (event_->is<events::ToolSettled>()) return emit("external_tool.completed", std::move(told));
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
