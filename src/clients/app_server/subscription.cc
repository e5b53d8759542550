#include "app_server/subscription.h"

#include <fmt/format.h>

#include "app_server/shapes.h"
#include "base/text.h"
#include "rpc/message.h"

namespace berth::bridges::app_server {
namespace {

// How long a `turn/start` keeps its place ahead of later calls, and of the connection's end. One
// that waits behind another turn must not hold up the interrupt of that turn.
constexpr auto kUsualTurnStart = std::chrono::milliseconds(500);

Result<History> replay(Link& link, View session, std::int64_t through, Transcript& transcript,
                       const std::stop_token& stop) {
  History history;
  const Notify record = std::bind_front(&History::take, &history);
  const auto take = [&](View event) { transcript.take(event, record); };
  BERTH_TRY(link.read(session["id"].string(), 0, through, take, stop));
  return history;
}

}  // namespace

Result<History> read_history(Link& link, View session, const std::stop_token& stop) {
  Transcript transcript(session.json());
  return replay(link, session, session["seq"].integer().value_or(0), transcript, stop);
}

void Client::send(Json message) const {
  if (is_codex_ui) wrap_commands(message);
  channel.send(message.as_object());
}

void Client::notify(std::string_view method, Object params) const {
  if (!opted_out.contains(method)) send(rpc::notification(method, std::move(params)));
}

void Client::respond(const Json& id, Result<Json> result) const {
  send(result ? rpc::response(id, std::move(*result)) : rpc::error_response(id, result.error()));
}

Subscription::Subscription(Client& client, Json session)
    : client_(client),
      session_(std::move(session)),
      notify_(std::bind_front(&Client::notify, &client)),
      transcript_(session_) {}

Subscription::~Subscription() {
  watch_ = {};
  refuse_senders({ErrorKind::busy, "the message is queued; resume the thread to see its turn"});
}

void Subscription::refuse_senders(const Error& error) {
  for (const auto& sender : std::exchange(senders_, {}))
    client_.respond(sender.second, fail(error));
  progressed_.notify_all();
}

Result<> Subscription::begin(const Call& call,
                             const std::function<Object(const History&)>& result) {
  const std::scoped_lock lock(mutex_);
  const auto open = client_.link.request(View(session_)["id"].string(), api::ListAsks{}, call.stop);
  BERTH_TRY(open);
  for (const api::OpenAsk& ask : open->asks) track_ask(opening_of(ask));
  const auto history = replay(client_.link, session_, open->seq, transcript_, call.stop);
  BERTH_TRY(history);
  client_.respond(call.id, result(*history));
  transcript_.show_open_items(notify_);
  for (const auto& ask : asks_) show_ask(ask.first);
  const auto on_failure = [this](const Error& error) {
    const std::scoped_lock failing(mutex_);
    refuse_senders(error);
    warn(error.message);
    notify_("thread/closed", {{"threadId", View(session_)["id"].text()}});
  };
  watch_ = client_.link.watch({.session = View(session_)["id"].string(),
                               .after = open->seq,
                               .on_event = std::bind_front(&Subscription::take, this),
                               .on_failure = on_failure});
  return {};
}

Result<Json> Subscription::change(std::string_view method, Object params,
                                  const std::stop_token& stop) {
  params["session"] = View(session_)["id"].text();
  return client_.link.change(method, std::move(params), stop);
}

void Subscription::warn(std::string_view text) {
  notify_("warning", {{"threadId", View(session_)["id"].text()}, {"message", text}});
}

Result<> Subscription::send(const Call& call, Object message, std::optional<Object> result) {
  std::unique_lock lock(mutex_);
  const auto sent = change("message/send", std::move(message), call.stop);
  BERTH_TRY(sent);
  const std::string id = View(*sent)["message"].string();
  transcript_.label(id, call.params["clientUserMessageId"]);
  if (!result) {
    senders_[id] = call.id;
    progressed_.wait_for(lock, call.stop, kUsualTurnStart, [&] { return !senders_.contains(id); });
    return {};
  }
  client_.respond(call.id, std::move(*result));
  if (View(*sent)["delivery"].text() != "steer") {
    warn("The message could not join this turn, and runs next.");
  }
  return {};
}

Result<> Subscription::cancel_own(const Call& call) {
  api::Cancel cancel;
  std::unique_lock lock(mutex_);
  for (const auto& sender : senders_) cancel.messages.push_back(sender.first);
  if (!own_message_.empty()) cancel.messages.push_back(own_message_);
  client_.respond(call.id, Object{});
  lock.unlock();
  const auto cancelled = client_.link.request(View(session_)["id"].string(), cancel, call.stop);
  if (!cancelled) warn(cancelled.error().message);
  return {};
}

// Another client's turn is stopped only by its id.
Result<> Subscription::interrupt(const Call& call) {
  const std::string named = call.params["turnId"].string();
  if (named.empty()) return cancel_own(call);
  const auto now =
      client_.link.call("session/get", {{"session", View(session_)["id"].text()}}, call.stop);
  BERTH_TRY(now);
  const std::string turn = View(*now)["turn"].string();
  const std::string active = turn.empty() ? "" : wire_id(session_, turn);
  std::unique_lock lock(mutex_);
  const bool is_meant = named == active;
  if (!is_meant && named != interrupted_) {
    // Codex's clients match these words.
    if (turn.empty()) return fail(ErrorKind::conflict, "no active turn to interrupt");
    return fail(ErrorKind::stale,
                fmt::format("expected active turn id {} but found {}", named, active));
  }
  client_.respond(call.id, Object{});
  if (!is_meant) return {};
  interrupted_ = active;
  lock.unlock();
  const auto stopped = change("turn/stop", {{"turn", turn}}, call.stop);
  if (!stopped && stopped.error().kind != ErrorKind::stale) warn(stopped.error().message);
  return {};
}

Result<> Subscription::rename(const Call& call) {
  const std::scoped_lock lock(mutex_);
  BERTH_TRY(change("session/update", {{"title", call.params["name"].text()}}, call.stop));
  client_.respond(call.id, Object{});
  return {};
}

void Subscription::take(View event) {
  const std::scoped_lock lock(mutex_);
  reply_to_send(event);
  transcript_.take(event, notify_);
  const std::string_view type = event["type"].text();
  if (type == "ask.resolved") show_resolution(event);
  track_ask(event);
  if (type == "ask.opened") show_ask(wire_id(session_, event["data"]["ask"].text()));
}

void Subscription::reply_to_send(View event) {
  const View data = event["data"];
  if (event["type"].text() == "session.deleted") {
    refuse_senders({ErrorKind::not_found, "the thread was deleted", "session"});
  }
  const auto sender = senders_.find(data["message"].string());
  if (sender == senders_.end()) return;
  if (event["type"].text() == api::events::TurnStarted::kType) {
    own_turn_ = event["turn"].text();
    own_message_ = sender->first;
  }
  if (event["turn"]) {
    client_.respond(sender->second,
                    Object{{"turn", turn_of(wire_id(session_, event["turn"].text()))}});
  } else if (data["state"].text() != "queued") {
    client_.respond(sender->second,
                    fail(ErrorKind::conflict,
                         fmt::format("the message is {}, and began no turn; see `berth queue {}`",
                                     data["state"].text(), View(session_)["id"].text())));
  } else {
    return;
  }
  senders_.erase(sender);
  progressed_.notify_all();
}

void Subscription::track_ask(View event) {
  const std::string_view type = event["type"].text();
  if (!type.starts_with("ask.") || event["data"]["automatic"].is_true()) return;
  const std::string request = wire_id(session_, event["data"]["ask"].text());
  if (type == "ask.opened") {
    asks_[request].event = event.json();
  } else {
    asks_.erase(request);
  }
}

void Subscription::show_ask(const std::string& request) {
  const auto ask = asks_.find(request);
  if (ask == asks_.end()) return;
  const View event = ask->second.event;
  const View item = transcript_.show_subject(event["data"], notify_);
  auto [method, params] = request_for(client_.settings.dialect, session_, event, item);
  if (method == "approval/request") notify_("approval/requested", params);
  client_.send(rpc::request(Json(request), method, std::move(params)));
}

void Subscription::show_resolution(View event) {
  const View data = event["data"];
  const auto ask = asks_.find(wire_id(session_, data["ask"].text()));
  if (ask == asks_.end()) return;
  Object params{{"threadId", View(session_)["id"].text()}, {"requestId", ask->first}};
  if (client_.settings.dialect == Dialect::codex ||
      View(ask->second.event)["data"]["kind"].text() == "question") {
    return notify_("serverRequest/resolved", std::move(params));
  }
  params["turnId"] = wire_id(session_, event["turn"].text());
  params["decision"] = generic_decision(data["decision"].text());
  if (data["by"].text() == "timeout") {
    params["error"] =
        Object{{"code", rpc::kInternalError}, {"message", "the request timed out unanswered"}};
  }
  notify_("approval/resolved", std::move(params));
}

bool Subscription::owns(std::string_view request) const {
  return request.starts_with(wire_id(session_, ""));
}

Result<> Subscription::answer(Ask& ask, Object answer, const std::stop_token& stop) {
  answer["ask"] = View(ask.event)["data"]["ask"].text();
  BERTH_TRY(change("ask/answer", std::move(answer), stop));
  ask.is_settled = true;
  return {};
}

Result<> Subscription::resolve(const Call& call) {
  const std::scoped_lock lock(mutex_);
  const auto ask = asks_.find(call.params["requestId"].string());
  if (ask == asks_.end()) {
    return fail(ErrorKind::conflict, "that approval is not open; only the first answer counts");
  }
  auto given = answer_from(Dialect::generic, ask->second.event, call.params);
  BERTH_TRY(given);
  BERTH_TRY(answer(ask->second, std::move(*given), call.stop));
  client_.respond(call.id, Object{});
  return {};
}

void Subscription::settle(View response, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto found = asks_.find(response["id"].string());
  if (found == asks_.end() || std::exchange(found->second.is_settled, true)) return;
  Ask& ask = found->second;
  const Dialect dialect = client_.settings.dialect;
  const std::string turn = View(ask.event)["turn"].string();
  // In another client's turn it is only a denial.
  if (dialect == Dialect::codex && response["result"]["decision"].text() == "cancel" &&
      turn == own_turn_) {
    lock.unlock();
    const auto stopped = change("turn/stop", {{"turn", turn}}, stop);
    if (!stopped) warn(stopped.error().message);
    return;
  }
  if (!response["error"]) {
    const Result<> answered =
        answer_from(dialect, ask.event, response["result"]).and_then([&](Object given) {
          return answer(ask, std::move(given), stop);
        });
    // With a conflict, another answer came first.
    if (answered || answered.error().kind == ErrorKind::conflict) return;
    warn("That answer counts as a denial: " + answered.error().message);
  }
  const Result<> denied = answer(ask, {{"decision", "deny"}}, stop);
  if (!denied && denied.error().kind != ErrorKind::conflict) warn(denied.error().message);
}

}  // namespace berth::bridges::app_server
