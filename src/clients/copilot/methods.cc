// The methods of a session that is attached.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "copilot/connection.h"

namespace berth::bridges::copilot {
namespace {

using Stop = const std::stop_token&;

constexpr std::string_view kFirstMode = "interactive";

Result<Json> relay(Attachment& session, std::string_view method, View params, Stop stop) {
  const auto response =
      session.change("agent/request", {{"method", method}, {"params", params.object()}}, stop);
  BERTH_TRY(response);
  const View error = View(*response)["error"];
  if (!error) return View(*response)["result"].json();
  if (error["code"].integer() == rpc::kMethodNotFound) return not_found(kNoMethod, "");
  return fail(
      error["code"].integer() == rpc::kInvalidParams ? ErrorKind::invalid : ErrorKind::agent,
      error["message"].string());
}

Result<Json> get_mode(Attachment& session, View, Stop) {
  const std::scoped_lock lock(session.company().mutex);
  return Json(session.company().mode);
}

// berth has a mode for each message, so this is the one that later messages get.
Result<Json> set_mode(Attachment& session, View params, Stop stop) {
  BERTH_TRY(refuse_others(params, {"sessionId", "mode"}));
  const std::string mode = params["mode"].string();
  const auto current = session.call("session/get", {}, stop);
  BERTH_TRY(current);
  const bool is_offered = is_one_of(mode, {"plan", "autopilot"}) &&
                          std::ranges::count(View(*current)["modes"].items(), Json(mode)) > 0;
  if (mode != kFirstMode && !is_offered) {
    return fail(ErrorKind::unsupported, fmt::format("{} has no such mode; use interactive",
                                                    View(*current)["agent"].text()));
  }
  std::unique_lock lock(session.company().mutex);
  const std::string old = std::exchange(session.company().mode, mode);
  lock.unlock();
  if (old != mode) session.tell("session.mode_changed", {{"previousMode", old}, {"newMode", mode}});
  return Object{{"status", "applied"}, {"modelChanged", false}};
}

Result<Json> send(Attachment& session, View params, Stop stop) {
  auto message = message_from(params);
  if (!message && message.error().kind == ErrorKind::unsupported && session.is_native()) {
    return relay(session, "session.send", params, stop);
  }
  BERTH_TRY(message);
  message->emplace("mode", get_mode(session, params, stop).value());
  if (View(message->at("mode")).text() == kFirstMode) message->erase("mode");
  const auto sent = session.send(std::move(*message), stop);
  BERTH_TRY(sent);
  return Object{{"messageId", sent->at("message")}};
}

// It drops the queue, which berth's Stop would only hold.
Result<Json> abort(Attachment& session, View, Stop stop) {
  const auto queue = session.call("queue/list", {}, stop);
  BERTH_TRY(queue);
  std::set<std::string> held_before;
  for (const View message : View(*queue)["messages"].items()) {
    if (message["state"].text() == "held") held_before.insert(message["message"].string());
  }
  BERTH_TRY(session.change("turn/stop", {}, stop));
  const auto left = session.call("queue/list", {}, stop);
  BERTH_TRY(left);
  for (const View message : View(*left)["messages"].items()) {
    if (message["state"].text() != "held" || held_before.contains(message["message"].string()))
      continue;
    (void)session.change("message/withdraw", {{"message", message["message"].text()}}, stop);
  }
  // Or its idle could end the wait for the client's next message.
  BERTH_TRY(session.catch_up(stop));
  return Object{{"success", true}};
}

Result<Json> get_messages(Attachment& session, View, Stop stop) {
  const auto current = session.call("session/get", {}, stop);
  BERTH_TRY(current);
  Events events(*current);
  Array kept;
  const auto take = [&](View event) {
    for (Object& told : events.translate(event)) {
      if (!told.contains("ephemeral") || told.at("ephemeral") != true)
        kept.emplace_back(std::move(told));
    }
  };
  BERTH_TRY(session.link().read(View(*current)["id"].string(), 0,
                                View(*current)["seq"].integer().value_or(0), take, stop));
  return Object{{"events", std::move(kept)}};
}

Result<Json> switch_model(Attachment& session, View params, Stop stop) {
  const Result<> is_plain = refuse_others(params, {"sessionId", "modelId"});
  if (!session.is_native()) BERTH_TRY(is_plain);
  const Json model = params["modelId"].json();
  if (View(model).text().empty())
    return fail(ErrorKind::invalid, "modelId is missing; name a model");
  const auto changed = session.change("session/update", {{"model", model}}, stop);
  if (!changed && changed.error().kind == ErrorKind::busy && is_plain) {
    BERTH_TRY(session.change_when_idle({{"model", model}}, stop));
    return Object{{"modelId", model}, {"deferred", true}};
  }
  BERTH_TRY(changed);
  if (!is_plain) return relay(session, "session.model.switchTo", params, stop);
  BERTH_TRY(session.catch_up(stop));
  return Object{{"modelId", model}};
}

Result<Json> get_model(Attachment& session, View params, Stop stop) {
  if (session.is_native()) return relay(session, "session.model.getCurrent", params, stop);
  const auto current = session.call("session/get", {}, stop);
  BERTH_TRY(current);
  Object result;
  put(result, "modelId", View(*current)["model"]);
  put(result, "reasoningEffort", View(*current)["effort"]);
  return result;
}

Result<Json> set_name(Attachment& session, View params, Stop stop) {
  return session.change("session/update", {{"title", params["name"].text()}}, stop)
      .map([](const Json&) { return Json(); });
}

Result<Json> get_name(Attachment& session, View, Stop stop) {
  return session.call("session/get", {}, stop).map([](const Json& current) {
    return Json(Object{{"name", current.at("title")}});
  });
}

Result<Json> set_tools(Attachment& session, View params, Stop stop) {
  BERTH_TRY(session.set_tools(tools_from(params["tools"]), stop));
  return Object{};
}

// One that is late or repeated is no error to Copilot.
Result<Json> answer(Attachment& session, std::string_view method, const Result<Object>& params,
                    Stop stop) {
  BERTH_TRY(params);
  const auto answered = session.change(method, *params, stop);
  const ErrorKind kind = answered ? ErrorKind::conflict : answered.error().kind;
  if (kind != ErrorKind::conflict && kind != ErrorKind::not_found) return answered;
  return Object{{"success", answered.has_value()}};
}

Result<Json> answer_tool(Attachment& session, View params, Stop stop) {
  return answer(session, "tool/answer", answer_from(params), stop);
}

Result<Json> answer_permission(Attachment& session, View params, Stop stop) {
  return answer(session, "ask/answer", decision_from(params), stop);
}

Result<Json> answer_question(Attachment& session, View params, Stop stop) {
  const Array answers(1, params["response"]["answer"].json());
  return answer(session, "ask/answer",
                Object{{"ask", params["requestId"].text()}, {"answers", answers}}, stop);
}

using Method = Result<Json> (*)(Attachment&, View, Stop);

const std::map<std::string_view, Method>& methods() {
  static const std::map<std::string_view, Method> kMethods{
      {"session.send", send},
      {"session.abort", abort},
      {"session.getMessages", get_messages},
      {"session.mode.get", get_mode},
      {"session.mode.set", set_mode},
      {"session.model.getCurrent", get_model},
      {"session.model.switchTo", switch_model},
      {"session.name.get", get_name},
      {"session.name.set", set_name},
      {"session.tools.set", set_tools},
      {"session.tools.handlePendingToolCall", answer_tool},
      {"session.permissions.handlePendingPermissionRequest", answer_permission},
      {"session.ui.handlePendingUserInput", answer_question}};
  return kMethods;
}

}  // namespace

bool is_session_method(std::string_view method) { return methods().contains(method); }

Result<Json> call_session(Attachment& session, std::string_view method, View params, Stop stop) {
  if (is_session_method(method)) return methods().at(method)(session, params, stop);
  return session.is_native() ? relay(session, method, params, stop) : not_found(kNoMethod, "");
}

}  // namespace berth::bridges::copilot
