#include "app_server/transcript.h"

#include <fmt/format.h>

#include "app_server/shapes.h"
#include "base/text.h"

namespace berth::bridges::app_server {
namespace {

// An item cannot change its type, and some agents name a tool before they say what it is to do.
bool has_shape(View item) {
  const std::string_view kind = item["kind"].text();
  if (kind == "file_change") return !item["changes"].items().empty();
  return is_one_of(kind, {"text", "reasoning"}) || item["command"];
}

// An ask may name no item. It is then about the one that does exactly what it describes.
bool is_described(View item, std::string_view detail) {
  std::string text = item["command"].string();
  for (const View change : item["changes"].items()) {
    text += fmt::format("--- {0}\n+++ {0}\n{1}", change["path"].text(), change["diff"].text());
  }
  return !text.empty() && text == detail;
}

Object tokens_of(View usage) {
  const auto count = [&](std::string_view key) { return usage[key].integer().value_or(0); };
  return {{"totalTokens", count("inputTokens") + count("outputTokens")},
          {"inputTokens", count("inputTokens")},
          {"cachedInputTokens", count("cachedInputTokens")},
          {"outputTokens", count("outputTokens")},
          {"reasoningOutputTokens", count("reasoningTokens")}};
}

}  // namespace

Object Transcript::about(std::string_view turn, Object params) const {
  params["threadId"] = View(session_)["id"].text();
  if (!turn.empty()) params["turnId"] = wire_id(session_, turn);
  return params;
}

void Transcript::take(View event, const Notify& notify) {
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  if (type.starts_with("item.")) {
    take_item(event, notify);
  } else if (type.starts_with("message.")) {
    take_message(event, notify);
  } else if (type == "turn.started") {
    Object turn = turn_of(wire_id(session_, event["turn"].text()));
    turn["startedAt"] = event["time"].integer().value_or(0) / 1000;
    notify("turn/started", about("", {{"turn", std::move(turn)}}));
    show_message(data["message"].string(), event, notify);
  } else if (type == "turn.ended") {
    end_turn(event, notify);
  } else if (type == "session.changed") {
    take_change(data, notify);
  } else if (type == "session.deleted") {
    notify("thread/closed", about("", {}));
  } else if (type == "notice") {
    notify("warning", about("", {{"message", data["text"].text()}}));
  }
}

void Transcript::take_change(View data, const Notify& notify) {
  const Object status = status_of(data["status"].text());
  if (std::exchange(status_, status) != status) {
    notify("thread/status/changed", about("", {{"status", status}}));
  }
  if (std::exchange(title_, data["title"].string()) != title_) {
    notify("thread/name/updated", about("", {{"threadName", title_}}));
  }
}

void Transcript::label(const std::string& message, View client_id) {
  if (client_id.is_string()) messages_[message] = Object{{"clientId", client_id.text()}};
}

void Transcript::take_message(View event, const Notify& notify) {
  const View data = event["data"];
  const std::string id = data["message"].string();
  if (event["type"].text() != "message.accepted" && !messages_.contains(id)) return;
  merge(messages_.try_emplace(id, Object{}).first->second.as_object(), data.object());
  const std::string_view state = data["state"].text();
  if (state == "delivered" && event["turn"]) show_message(id, event, notify);
  if (is_one_of(state, {"withdrawn", "rejected", "unconfirmed"})) messages_.erase(id);
}

void Transcript::show_message(const std::string& id, View event, const Notify& notify) {
  const auto message = messages_.extract(id);
  if (message.empty()) return;
  const Object item = user_message_of(session_, message.mapped());
  const std::string_view turn = event["turn"].text();
  notify("item/started", about(turn, {{"item", item}, {"startedAtMs", event["time"].json()}}));
  notify("item/completed", about(turn, {{"item", item}, {"completedAtMs", event["time"].json()}}));
}

void Transcript::take_item(View event, const Notify& notify) {
  const View data = event["data"];
  const std::string_view kind = data["kind"].text();
  // What a sub-agent writes would read as the answer.
  if (kind == "other" || (event["subagent"] && is_one_of(kind, {"text", "reasoning", "plan"}))) {
    return;
  }
  const std::string id = data["item"].string();
  const Item fresh{.turn = event["turn"].string(), .time = event["time"].integer().value_or(0)};
  Item& item = items_.try_emplace(id, fresh).first->second;
  Object& fields = item.fields.as_object();
  if (event["type"].text() == "item.delta") {
    if (kind != "tool" || has_shape(item.fields)) start(item, notify);
    if (!fields["text"].is_string()) fields["text"] = "";
    fields["text"].as_string().append(data["text"].text());
    return stream(item, data["text"].text(), notify);
  }
  merge(fields, data.object());
  if (event["type"].text() != "item.completed") {
    if (has_shape(item.fields)) start(item, notify);
    return;
  }
  if (data["steps"]) notify("turn/plan/updated", about(item.turn, {{"plan", steps_of(data)}}));
  if (!data["steps"] || item.is_started) {
    start(item, notify);
    notify("item/completed", about(item.turn, {{"item", item_of(session_, item.fields)},
                                               {"completedAtMs", event["time"].json()}}));
  }
  items_.erase(id);
}

void Transcript::start(Item& item, const Notify& notify) const {
  if (std::exchange(item.is_started, true)) return;
  Object fields = item.fields.as_object();
  fields.erase("status");
  fields.erase("text");
  notify("item/started", about(item.turn, {{"item", item_of(session_, Json(std::move(fields)))},
                                           {"startedAtMs", item.time}}));
  stream(item, View(item.fields)["text"].text(), notify);
}

void Transcript::stream(const Item& item, std::string_view text, const Notify& notify) const {
  if (text.empty()) return;
  const View fields = item.fields;
  const std::string_view kind = fields["kind"].text();
  Object params =
      about(item.turn, {{"itemId", wire_id(session_, fields["item"].text())}, {"delta", text}});
  if (kind == "text") {
    notify("item/agentMessage/delta", std::move(params));
  } else if (kind == "plan") {
    notify("item/plan/delta", std::move(params));
  } else if (kind == "reasoning") {
    params["summaryIndex"] = 0;
    notify("item/reasoning/summaryTextDelta", std::move(params));
  } else if (fields["command"]) {
    notify("item/commandExecution/outputDelta", std::move(params));
  }
}

void Transcript::show_open_items(const Notify& notify) {
  for (auto& [id, item] : items_) {
    if (std::exchange(item.is_started, false)) start(item, notify);
  }
}

View Transcript::show_subject(View ask, const Notify& notify) {
  for (auto& [id, item] : items_) {
    if (ask["item"] ? ask["item"].text() != id : !is_described(item.fields, ask["detail"].text())) {
      continue;
    }
    start(item, notify);
    return item.fields;
  }
  return {};
}

void Transcript::end_turn(View event, const Notify& notify) {
  const std::string_view id = event["turn"].text();
  if (const View usage = event["data"]["usage"]) {
    const Object last = tokens_of(usage);
    for (const auto& count : last) {
      Json& total = total_tokens_[count.key()];
      total = View(total).integer().value_or(0) + count.value().as_int64();
    }
    notify("thread/tokenUsage/updated",
           about(id, {{"tokenUsage", Object{{"total", total_tokens_}, {"last", last}}}}));
  }
  Object turn = turn_of(wire_id(session_, id), event["data"]);
  turn["completedAt"] = event["time"].integer().value_or(0) / 1000;
  if (!turn["error"].is_null()) {
    notify("error", about(id, {{"error", turn["error"]}, {"willRetry", false}}));
  }
  notify("turn/completed", about("", {{"turn", std::move(turn)}}));
}

void History::take(std::string_view method, Object params) {
  if (method == "turn/started") {
    turns_.push_back(std::move(params["turn"]));
  } else if (method == "turn/completed" && !turns_.empty()) {
    merge(turns_.back().as_object(), params["turn"].as_object());
  } else if (method == "item/completed") {
    const std::size_t bytes = print_json(params["item"]).size();
    std::string turn = View(params["turnId"]).string();
    entries_.push_back({std::move(turn), std::move(params["item"]), bytes});
    for (bytes_ += bytes; bytes_ > kMaxHistoryBytes; entries_.pop_front()) {
      bytes_ -= entries_.front().bytes;
    }
  }
}

Array History::turns(bool with_items) const {
  Array turns = turns_;
  if (!with_items) return turns;
  std::map<std::string_view, Array> items;
  for (const Entry& entry : entries_) items[entry.turn].push_back(entry.item);
  for (Json& turn : turns) {
    Array own = std::move(items[View(turn)["id"].text()]);
    turn.as_object()["items"] = std::move(own);
    turn.as_object()["itemsView"] = "full";
  }
  return turns;
}

Array History::items(std::string_view turn) const {
  Array items;
  for (const Entry& entry : entries_) {
    if (!turn.empty() && entry.turn != turn) continue;
    items.push_back(Object{{"turnId", entry.turn}, {"item", entry.item}});
  }
  return items;
}

}  // namespace berth::bridges::app_server
