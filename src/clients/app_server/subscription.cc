#include "app_server/subscription.h"

#include <fmt/format.h>

#include "app_server/shapes.h"
#include "base/text.h"
#include "io/system.h"
#include "rpc/message.h"

namespace berth::bridges::app_server {
namespace {

// How long a `turn/start` keeps its place ahead of later calls, and of the connection's end. One
// that waits behind another turn must not hold up the interrupt of that turn.
constexpr auto kUsualTurnStart = std::chrono::milliseconds(500);

Result<Turns> replay(client::Client& daemon, View session, std::int64_t through, Notifier& notifier,
                     const std::stop_token& stop) {
  Turns history;
  const Notify record = std::bind_front(&Turns::take, &history);
  const Notify drop = [](std::string_view, const Object&) {};
  const std::set<std::string> forgotten = api::forgotten_turns(session);
  const auto take = [&](const api::Event& event) {
    notifier.take(event, forgotten.contains(event.turn.value_or("")) ? drop : record);
  };
  BERTH_TRY(daemon.replay(session["id"].string(), through, take, {stop}));
  return history;
}

}  // namespace

Result<Turns> read_turns(client::Client& daemon, View session, const std::stop_token& stop) {
  Notifier notifier(session.json());
  return replay(daemon, session, session["seq"].integer().value_or(0), notifier, stop);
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

void Client::refuse_softly(const Json& id, std::string_view thread, const Error& error,
                           bool is_busy) const {
  const std::string turn = io::random_uuid();
  respond(id, Object{{"turn", turn_of(turn)}, {"reviewThreadId", thread}});
  if (is_busy) return notify("warning", {{"threadId", thread}, {"message", error.message}});
  const Json end = Object{{"outcome", "failed"}, {"error", Object{{"message", error.message}}}};
  notify("turn/started", {{"threadId", thread}, {"turn", turn_of(turn)}});
  notify("turn/completed", {{"threadId", thread}, {"turn", turn_of(turn, end)}});
}

Subscription::Subscription(Client& client, Json session)
    : client_(client),
      session_(std::move(session)),
      notify_(std::bind_front(&Client::notify, &client)),
      notifier_(session_) {}

Subscription::~Subscription() {
  watch_ = {};
  refuse_senders({ErrorKind::busy, "the message is queued; resume the thread to see its turn"});
}

void Subscription::refuse_senders(const Error& error) {
  for (const auto& sender : std::exchange(senders_, {})) refuse(sender.second, error);
  progressed_.notify_all();
}

void Subscription::refuse(const Sender& sender, const Error& error) {
  if (!sender.is_review || !client_.is_codex_ui) return client_.respond(sender.id, fail(error));
  client_.refuse_softly(sender.id, View(session_)["id"].text(), error, false);
}

Result<> Subscription::begin(const Call& call, const std::function<Object(const Turns&)>& result) {
  const std::scoped_lock lock(mutex_);
  const auto open =
      client_.daemon.request(View(session_)["id"].string(), api::ListAsks{}, {call.stop});
  BERTH_TRY(open);
  for (const api::OpenAsk& ask : open->asks) track_ask(opening_of(ask));
  const auto history = replay(client_.daemon, session_, open->seq, notifier_, call.stop);
  BERTH_TRY(history);
  client_.respond(call.id, result(*history));
  notifier_.show_usage(notify_);
  notifier_.show_open_items(notify_);
  for (const auto& ask : asks_) show_ask(ask.first);
  const auto on_failure = [this](const Error& error) {
    const std::scoped_lock failing(mutex_);
    refuse_senders(error);
    warn(error.message);
    notify_("thread/closed", {{"threadId", View(session_)["id"].text()}});
  };
  watch_ = client_.daemon.follow(View(session_)["id"].string(), {open->seq})
               .watch(std::bind_front(&Subscription::take, this), on_failure);
  return {};
}

Result<Json> Subscription::change(std::string_view method, Object params,
                                  const std::stop_token& stop) {
  params["session"] = View(session_)["id"].text();
  return client_.daemon.change(method, std::move(params), {stop});
}

void Subscription::warn(std::string_view text) {
  notify_("warning", {{"threadId", View(session_)["id"].text()}, {"message", text}});
}

Result<> Subscription::send(const Call& call, const Object& message, std::optional<Object> result) {
  std::unique_lock lock(mutex_);
  const auto sent = change("message/send", message, call.stop);
  BERTH_TRY(sent);
  const std::string id = View(*sent)["message"].string();
  notifier_.label(id, call.params["clientUserMessageId"]);
  if (!result) {
    senders_.emplace(id, Sender{call.id, api::MessageWatch(id), call.params.has("target")});
    progressed_.wait_for(lock, call.stop, kUsualTurnStart, [&] { return !senders_.contains(id); });
    return {};
  }
  client_.respond(call.id, std::move(*result));
  if (message.contains("delivery") && View(*sent)["delivery"].text() != "steer") {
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
  const auto cancelled = client_.daemon.request(View(session_)["id"].string(), cancel, {call.stop});
  if (!cancelled) warn(cancelled.error().message);
  return {};
}

// Another client's turn is stopped only by its id.
Result<> Subscription::interrupt(const Call& call) {
  const std::string named = call.params["turnId"].string();
  if (named.empty()) return cancel_own(call);
  const auto now =
      client_.daemon.call("session/get", {{"session", View(session_)["id"].text()}}, {call.stop});
  BERTH_TRY(now);
  const std::string turn = View(*now)["turn"].string();
  const std::string active = turn.empty() ? "" : protocol_id(session_, turn);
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

void Subscription::take(const api::Event& event) {
  const std::scoped_lock lock(mutex_);
  reply_to_send(event);
  notifier_.take(event, notify_);
  if (event.is<api::events::AskResolved>()) show_resolution(event);
  track_ask(event);
  if (const auto ask = event.as<api::events::AskOpened>())
    show_ask(protocol_id(session_, ask->ask));
}

void Subscription::reply_to_send(const api::Event& event) {
  for (auto entry = senders_.begin(); entry != senders_.end();) {
    auto& [id, watch, is_review] = entry->second;
    Result<> followed = watch.take(event);
    // A steer is answered once it is sent, since the agent may take long to show that it has it.
    const bool has_turn = event.turn && View(event.data)["message"].text() == watch.message();
    if (followed && !has_turn) {
      ++entry;
      continue;
    }
    if (event.is<api::events::TurnStarted>()) {
      own_turn_ = watch.turn();
      own_message_ = watch.message();
    }
    if (!followed && followed.error().what == "held") {
      followed.error().message +=
          fmt::format("; `berth queue {} resume` runs it", View(session_)["id"].text());
    }
    Object result{{"turn", turn_of(protocol_id(session_, event.turn.value_or("")))}};
    if (is_review) result["reviewThreadId"] = View(session_)["id"].text();
    followed ? client_.respond(id, std::move(result)) : refuse(entry->second, followed.error());
    entry = senders_.erase(entry);
    progressed_.notify_all();
  }
}

void Subscription::track_ask(const api::Event& event) {
  if (const auto ask = event.as<api::events::AskOpened>(); ask && !ask->automatic) {
    asks_[protocol_id(session_, ask->ask)].event = encode(event);
  } else if (const auto resolved = event.as<api::events::AskResolved>()) {
    asks_.erase(protocol_id(session_, resolved->ask));
  }
}

void Subscription::show_ask(const std::string& request) {
  const auto ask = asks_.find(request);
  if (ask == asks_.end()) return;
  const View event = ask->second.event;
  const Json item = notifier_.show_subject(event["data"], notify_);
  auto [method, params] = request_for(client_.settings.dialect, session_, event, item);
  if (method == "approval/request") notify_("approval/requested", params);
  client_.send(rpc::request(Json(request), method, std::move(params)));
}

void Subscription::show_resolution(const api::Event& event) {
  const View data = event.data;
  const auto ask = asks_.find(protocol_id(session_, data["ask"].text()));
  if (ask == asks_.end()) return;
  Object params{{"threadId", View(session_)["id"].text()}, {"requestId", ask->first}};
  if (client_.settings.dialect == Dialect::codex ||
      View(ask->second.event)["data"]["kind"].text() == "question") {
    return notify_("serverRequest/resolved", std::move(params));
  }
  params["turnId"] = protocol_id(session_, event.turn.value_or(""));
  params["decision"] = generic_decision(data["decision"].text());
  if (data["by"].text() == "timeout") {
    params["error"] =
        Object{{"code", rpc::kInternalError}, {"message", "the request timed out unanswered"}};
  }
  notify_("approval/resolved", std::move(params));
}

bool Subscription::owns(std::string_view request) const {
  return request.starts_with(protocol_id(session_, ""));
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
