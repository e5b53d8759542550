// The methods of a session that is attached.
#include <fmt/format.h>

#include <algorithm>

#include "api/message_watch.h"
#include "base/text.h"
#include "connection/commands.h"
#include "copilot/connection.h"
#include "copilot/history.h"

namespace berth::bridges::copilot {
namespace {

using Stop = const std::stop_token&;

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

Result<Json> get_mode(Attachment& session, View, Stop stop) {
  return session.call("session/get", {}, stop).map([](const Json& current) {
    return Json(mode_of(current));
  });
}

Result<Json> set_mode(Attachment& session, View params, Stop stop) {
  BERTH_TRY(refuse_others(params, {"sessionId", "mode"}));
  const std::string_view mode = params["mode"].text();
  if (!is_one_of(mode, {kFirstMode, "plan", "autopilot"}))
    return fail(ErrorKind::invalid, "mode is interactive, plan or autopilot");
  const auto set = session.request(
      api::Update{.mode = std::string(mode == kFirstMode ? api::kDefaultMode : mode)}, stop);
  if (!set && set.error().kind == ErrorKind::unsupported)
    return fail(ErrorKind::unsupported, "this agent has no such mode; use interactive");
  BERTH_TRY(set);
  BERTH_TRY(session.catch_up(stop));
  return Object{{"status", "applied"}, {"modelChanged", false}};
}

Result<Json> send(Attachment& session, View params, Stop stop) {
  auto message = message_from(params);
  if (!message && message.error().kind == ErrorKind::unsupported && session.is_native()) {
    session.claim_unprompted();
    return relay(session, "session.send", params, stop);
  }
  BERTH_TRY(message);
  if (params["agentMode"].text() == kFirstMode) (*message)["mode"] = api::kDefaultMode;
  const auto sent = session.send(std::move(*message), stop);
  BERTH_TRY(sent);
  return Object{{"messageId", sent->at("message")}};
}

Result<Json> abort(Attachment& session, View, Stop stop) {
  BERTH_TRY(session.cancel(stop));
  // Or its idle could end the wait for the client's next message.
  BERTH_TRY(session.catch_up(stop));
  return Object{{"success", true}};
}

Result<Json> list_commands(Attachment& session, View params, Stop stop) {
  if (session.is_native()) return relay(session, "session.commands.list", params, stop);
  const auto listed = client::commands_of(session.daemon(), session.id(), {stop});
  BERTH_TRY(listed);
  Array commands;
  for (const api::AgentCommand& one : listed->commands) {
    commands.push_back(Object{{"name", one.name},
                              {"description", one.description},
                              {"kind", "builtin"},
                              {"allowDuringAgentExecution", false}});
  }
  return Object{{"commands", std::move(commands)}};
}

// As a turn of this client's, to its end.
Result<api::events::TurnEnded> run_command(Attachment& session, std::string_view name, View text,
                                           Stop stop) {
  BERTH_TRY(client::commands_of(session.daemon(), session.id(), {stop}));
  const auto sent = session.send({{"command", name}, {"text", text.text()}}, stop);
  BERTH_TRY(sent);
  const View accepted = *sent;
  api::MessageWatch watch(accepted["message"].string());
  client::Follower follower =
      session.daemon().follow(session.id(), {.after = accepted["seq"].integer()});
  while (true) {
    BERTH_TRY(follower.next({stop}).and_then(std::bind_front(&api::MessageWatch::take, &watch)));
    const auto& end = watch.end();
    if (!end) continue;
    BERTH_TRY(session.catch_up(stop));
    if (end->error) return fail(ErrorKind::agent, end->error->message);
    return *end;
  }
}

Result<Json> invoke_command(Attachment& session, View params, Stop stop) {
  if (session.is_native()) return relay(session, "session.commands.invoke", params, stop);
  BERTH_TRY(run_command(session, params["name"].text(), params["input"], stop));
  return Object{{"kind", "completed"}};
}

Result<Json> compact(Attachment& session, View params, Stop stop) {
  if (session.is_native()) return relay(session, "session.history.compact", params, stop);
  const auto before = session.call("session/get", {}, stop);
  BERTH_TRY(before);
  const auto end = run_command(session, api::kCompact, params["customInstructions"], stop);
  BERTH_TRY(end);
  const std::int64_t had = View(*before)["context"]["usedTokens"].integer().value_or(0);
  const std::int64_t has = end->context.value_or(api::Fullness{}).used_tokens.value_or(had);
  return Object{{"success", end->outcome == api::Outcome::completed},
                {"tokensRemoved", std::max<std::int64_t>(had - has, 0)},
                {"messagesRemoved", 0}};
}

Result<Json> set_effort(Attachment& session, View params, Stop stop) {
  BERTH_TRY(session.request(api::Update{.effort = params["reasoningEffort"].string()}, stop));
  if (session.is_native()) return relay(session, "session.model.setReasoningEffort", params, stop);
  return Object{{"reasoningEffort", params["reasoningEffort"].text()}};
}

Result<Json> switch_model(Attachment& session, View params, Stop stop) {
  const Result<> is_plain = refuse_others(params, {"sessionId", "modelId", "reasoningEffort"});
  if (!session.is_native()) BERTH_TRY(is_plain);
  const Json model = params["modelId"].json();
  if (View(model).text().empty())
    return fail(ErrorKind::invalid, "modelId is missing; name a model");
  if (const View effort = params["reasoningEffort"])
    BERTH_TRY(session.request(api::Update{.effort = effort.string()}, stop));
  const auto changed = session.change("session/update", {{"model", model}}, stop);
  if (!changed && changed.error().kind == ErrorKind::busy && is_plain) {
    BERTH_TRY(session.request(
        api::Update{.model = View(model).string(), .when_idle = true, .wait = false}, stop));
    return Object{{"modelId", model}, {"deferred", true}};
  }
  BERTH_TRY(changed);
  if (session.is_native() && (!is_plain || params["reasoningEffort"]))
    return relay(session, "session.model.switchTo", params, stop);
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
      {"session.commands.list", list_commands},
      {"session.commands.invoke", invoke_command},
      {"session.history.compact", compact},
      {"session.model.setReasoningEffort", set_effort},
      {"session.history.listRewindPoints", list_rewind_points},
      {"session.history.previewRewind", preview_rewind},
      {"session.history.rewind", rewind},
      {"session.history.truncate", truncate},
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
