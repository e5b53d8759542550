#include "app_server/notifier.h"

#include <cmath>

#include "app_server/shapes.h"
#include "base/text.h"

namespace berth::bridges::app_server {
namespace {

namespace events = api::events;
using api::ItemKind;

// An item cannot change its type, and some agents name a tool before they say what it is to do.
bool has_shape(const api::ItemEntry& item) {
  if (item.kind == ItemKind::file_change) return !item.changes.empty();
  return item.is_prose() || !item.command.empty();
}

// What a sub-agent writes would read as the answer.
bool is_hidden(const api::ItemEntry& item) {
  return item.kind == ItemKind::other ||
         (!item.subagent.empty() && (item.is_prose() || item.kind == ItemKind::plan));
}

Object tokens_of(View usage) {
  const auto count = [&](std::string_view key) { return usage[key].integer().value_or(0); };
  return {{"totalTokens", count("inputTokens") + count("outputTokens")},
          {"inputTokens", count("inputTokens")},
          {"cachedInputTokens", count("cachedInputTokens")},
          {"outputTokens", count("outputTokens")},
          {"reasoningOutputTokens", count("reasoningTokens")}};
}

// The protocol has room for two.
Object windows_of(View limits) {
  Object windows;
  for (const View limit : limits.items()) {
    const auto used = limit["usedPercent"].number();
    if (!used || windows.size() == 2) continue;
    Object window{{"usedPercent", std::lround(*used)},
                  {"windowDurationMins", limit["windowMinutes"].json()}};
    if (const auto resets = limit["resetsAt"].integer()) window["resetsAt"] = *resets / 1000;
    windows[windows.empty() ? "primary" : "secondary"] = std::move(window);
  }
  return windows;
}

}  // namespace

Object Notifier::about(std::string_view turn, Object params) const {
  params["threadId"] = View(session_)["id"].text();
  if (!turn.empty()) params["turnId"] = protocol_id(session_, turn);
  return params;
}

void Notifier::take(const api::Event& event, const Notify& notify) {
  const api::Change change = transcript_.take(event);
  if (event.is<events::TurnStarted>()) {
    Object turn = turn_of(protocol_id(session_, event.turn.value_or("")));
    turn["startedAt"] = event.time / 1000;
    notify("turn/started", about("", {{"turn", std::move(turn)}}));
  }
  if (change.item != nullptr) {
    if (!is_hidden(*change.item)) take_item(event, change, notify);
  } else if (change.message != nullptr) {
    take_message(event, change, notify);
  } else if (event.is<events::TurnEnded>()) {
    end_turn(event, notify);
  } else if (event.is<events::SessionChanged>()) {
    take_change(event.data, notify);
  } else if (event.is<events::SessionDeleted>()) {
    notify("thread/closed", about("", {}));
  } else if (const auto rewound = event.as<events::SessionRewound>()) {
    if (rewound->conversation) notify("thread/reverted", about("", {}));
  } else if (event.is<events::LimitsChanged>()) {
    notify("account/rateLimits/updated", {{"rateLimits", windows_of(View(event.data)["limits"])}});
  } else if (const auto notice = event.as<events::Notice>(); notice && notice->output_of.empty()) {
    if (!notice->compacted || !event.turn)
      return notify("warning", about("", {{"message", notice->text}}));
    const Object item{{"type", "contextCompaction"},
                      {"id", protocol_id(session_, std::to_string(event.seq))}};
    notify("item/started", about(*event.turn, {{"item", item}, {"startedAtMs", event.time}}));
    notify("item/completed", about(*event.turn, {{"item", item}, {"completedAtMs", event.time}}));
  }
}

void Notifier::take_change(View data, const Notify& notify) {
  const Object status = status_of(data["status"].text());
  if (std::exchange(status_, status) != status) {
    notify("thread/status/changed", about("", {{"status", status}}));
  }
  if (std::exchange(title_, data["title"].string()) != title_) {
    notify("thread/name/updated", about("", {{"threadName", title_}}));
  }
}

void Notifier::label(const std::string& message, View client_id) {
  if (client_id.is_string()) client_ids_[message] = client_id.text();
}

void Notifier::take_message(const api::Event& event, const api::Change& change,
                            const Notify& notify) {
  const api::MessageEntry& message = *change.message;
  if (message.is_dropped()) client_ids_.erase(message.message);
  if (change.arrival == api::Change::Arrival::none) return;
  Object item = user_message_of(session_, encode<api::Message>(message));
  if (const auto id = client_ids_.extract(message.message)) item["clientId"] = id.mapped();
  notify("item/started", about(message.turn, {{"item", item}, {"startedAtMs", event.time}}));
  notify("item/completed", about(message.turn, {{"item", item}, {"completedAtMs", event.time}}));
}

void Notifier::take_item(const api::Event& event, const api::Change& change, const Notify& notify) {
  const api::ItemEntry& item = *change.item;
  if (!item.status) {
    const bool is_delta = event.is<events::ItemDelta>();
    // An approval has no diff of its own, so the client must have the item's latest.
    if (View(event.data)["changes"]) started_.erase(item.item);
    const bool can_start = has_shape(item) || (is_delta && item.kind != ItemKind::tool);
    if (!(can_start && start(item, notify)) && is_delta) stream(item, change.added, notify);
    return;
  }
  if (item.steps) notify("turn/plan/updated", about(item.turn, {{"plan", steps_of(event.data)}}));
  if (!item.steps || started_.contains(item.item)) {
    start(item, notify);
    notify("item/completed", about(item.turn, {{"item", item_of(session_, event.data)},
                                               {"completedAtMs", event.time}}));
  }
  started_.erase(item.item);
}

bool Notifier::start(const api::ItemEntry& item, const Notify& notify) {
  if (!started_.insert(item.item).second) return false;
  notify("item/started",
         about(item.turn, {{"item", item_of(session_, encode<api::ItemFields>(item))},
                           {"startedAtMs", item.time}}));
  stream(item, item.text, notify);
  return true;
}

void Notifier::stream(const api::ItemEntry& item, std::string_view text,
                      const Notify& notify) const {
  if (text.empty()) return;
  Object params = about(item.turn, {{"itemId", protocol_id(session_, item.item)}, {"delta", text}});
  if (item.kind == ItemKind::text) {
    notify("item/agentMessage/delta", std::move(params));
  } else if (item.kind == ItemKind::plan) {
    notify("item/plan/delta", std::move(params));
  } else if (item.kind == ItemKind::reasoning) {
    params["summaryIndex"] = 0;
    notify("item/reasoning/summaryTextDelta", std::move(params));
  } else if (!item.command.empty()) {
    notify("item/commandExecution/outputDelta", std::move(params));
  }
}

void Notifier::show_open_items(const Notify& notify) {
  for (const auto& [id, item] : transcript_.open_items()) {
    if (started_.erase(id) > 0) start(item, notify);
  }
}

void Notifier::show_usage(const Notify& notify) const {
  if (!usage_.empty()) notify("thread/tokenUsage/updated", usage_);
}

Json Notifier::show_subject(View ask, const Notify& notify) {
  for (const auto& [id, item] : transcript_.open_items()) {
    if (ask["item"].text() != id || is_hidden(item)) continue;
    start(item, notify);
    return encode<api::ItemFields>(item);
  }
  return {};
}

void Notifier::end_turn(const api::Event& event, const Notify& notify) {
  const std::string id = event.turn.value_or("");
  const View context = View(event.data)["context"];
  if (const View usage = View(event.data)["usage"]; usage || context["usedTokens"]) {
    Object last = tokens_of(usage);
    for (const auto& count : last) {
      Json& total = total_tokens_[count.key()];
      total = View(total).integer().value_or(0) + count.value().as_int64();
    }
    // Codex's clients take this for how full the context is.
    put(last, "totalTokens", context["usedTokens"]);
    Object tokens{{"total", total_tokens_}, {"last", std::move(last)}};
    put(tokens, "modelContextWindow", context["limitTokens"]);
    usage_ = about(id, {{"tokenUsage", std::move(tokens)}});
    show_usage(notify);
  }
  Object turn = turn_of(protocol_id(session_, id), event.data);
  turn["completedAt"] = event.time / 1000;
  if (!turn["error"].is_null()) {
    notify("error", about(id, {{"error", turn["error"]}, {"willRetry", false}}));
  }
  notify("turn/completed", about("", {{"turn", std::move(turn)}}));
}

void Turns::take(std::string_view method, Object params) {
  if (method == "turn/started") {
    turns_.push_back(std::move(params["turn"]));
  } else if (method == "turn/completed" && !turns_.empty()) {
    merge(turns_.back().as_object(), params["turn"].as_object());
  } else if (method == "item/completed") {
    const std::size_t bytes = print_json(params["item"]).size();
    std::string turn = View(params["turnId"]).string();
    entries_.push_back({std::move(turn), std::move(params["item"]), bytes});
    for (bytes_ += bytes; bytes_ > kMaxTurnsBytes; entries_.pop_front()) {
      bytes_ -= entries_.front().bytes;
    }
  }
}

Array Turns::turns(bool with_items) const {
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

Array Turns::items(std::string_view turn) const {
  Array items;
  for (const Entry& entry : entries_) {
    if (!turn.empty() && entry.turn != turn) continue;
    items.push_back(Object{{"turnId", entry.turn}, {"item", entry.item}});
  }
  return items;
}

}  // namespace berth::bridges::app_server
