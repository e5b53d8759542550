#include "app_server/shapes.h"

#include <fmt/format.h>

#include "app_server/sandbox.h"
#include "base/text.h"
#include "io/system.h"

namespace berth::bridges::app_server {
namespace {

std::int64_t seconds_of(View millis) { return millis.integer().value_or(0) / 1000; }

std::string_view either(View first, View second) {
  return first.text().empty() ? second.text() : first.text();
}

std::string_view error_info(std::string_view cause) {
  if (cause == "quota") return "usageLimitExceeded";
  if (cause == "rate_limit") return "rateLimitExceeded";
  return cause == "sign_in" ? "unauthorized" : "other";
}

std::string_view item_status(View item, bool can_decline) {
  const std::string_view status = item["status"].text();
  if (status.empty()) return "inProgress";
  return status == "completed" || (status == "declined" && can_decline) ? status : "failed";
}

Object command_of(View session, View item) {
  Object command{{"type", "commandExecution"},
                 {"command", item["command"].text()},
                 {"cwd", either(item["cwd"], session["cwd"])},
                 {"commandActions", Array{}},
                 {"status", item_status(item, true)}};
  put(command, "aggregatedOutput", item["text"].text());
  put(command, "exitCode", item["exitCode"]);
  return command;
}

Object tool_call_of(View session, View item) {
  Object call{{"type", "mcpToolCall"},
              {"server", session["agent"].text()},
              {"tool", either(item["name"], item["title"])},
              {"arguments", item["input"].json()},
              {"status", item_status(item, false)}};
  if (item_status(item, false) == "failed") {
    call["error"] = Object{{"message", either(item["text"], item["status"])}};
  } else if (item["status"]) {
    const Object block{{"type", "text"}, {"text", item["text"].text()}};
    call["result"] = Object{{"content", Array{block}}};
  }
  return call;
}

Object file_change_of(View item) {
  Array changes;
  for (const View change : item["changes"].items()) {
    Object kind{{"type", "update"}};
    put(kind, "move_path", change["movedTo"]);
    changes.push_back(Object{{"path", change["path"].text()},
                             {"kind", std::move(kind)},
                             {"diff", change["diff"].text()}});
  }
  return {{"type", "fileChange"}, {"changes", changes}, {"status", item_status(item, true)}};
}

Array strings(std::initializer_list<std::string_view> texts) {
  Array array;
  for (const std::string_view text : texts) array.emplace_back(text);
  return array;
}

std::string question_id(std::size_t index) { return fmt::format("q{}", index + 1); }

Array questions_of(View ask) {
  Array questions;
  for (const View question : ask["questions"].items()) {
    Array options;
    for (const View choice : question["choices"].items()) {
      options.push_back(
          Object{{"label", choice["label"].text()}, {"description", choice["description"].text()}});
    }
    questions.push_back(Object{{"id", question_id(questions.size())},
                               {"header", question["header"].text()},
                               {"question", question["text"].text()},
                               {"isOther", true},
                               {"isSecret", question["secret"].is_true()},
                               {"options", options.empty() ? Json() : Json(options)}});
  }
  return questions;
}

Result<Object> answers_from(View ask, View given) {
  Array answers;
  while (answers.size() < ask["questions"].items().size()) {
    const std::string id = question_id(answers.size());
    if (!given[id]) {
      return fail(ErrorKind::invalid,
                  fmt::format(R"(give answers.{} as {{"answers": [TEXT]}})", id));
    }
    std::vector<std::string_view> parts;
    for (const View part : given[id]["answers"].items()) parts.push_back(part.text());
    answers.emplace_back(fmt::to_string(fmt::join(parts, ", ")));
  }
  return Object{{"answers", std::move(answers)}};
}

std::string in_shell(std::string_view command) {
  const std::string_view program = command.substr(0, command.find(' '));
  const std::string_view rest = command.substr(program.size());
  if (program.ends_with("sh") && (rest.starts_with(" -c ") || rest.starts_with(" -lc "))) {
    return std::string(command);
  }
  std::string wrapped = "bash -c '";
  for (const char& letter : command) {
    wrapped += letter == '\'' ? R"('\'')" : std::string_view(&letter, 1);
  }
  return wrapped + '\'';
}

Result<Object> attachment_from(View part) {
  constexpr std::string_view kScheme = "data:";
  constexpr std::string_view kEncoding = ";base64,";
  const std::string_view type = part["type"].text();
  // An app or a plugin, as in `app://x`. The model is told of it in words.
  if (type == "mention" && contains(part["path"].text(), "://")) {
    return Object{{"type", "blob"},
                  {"name", part["name"].text()},
                  {"mediaType", "text/uri-list"},
                  {"data", to_base64(part["path"].text())}};
  }
  if (type == "localImage" || type == "mention") {
    return Object{{"type", "file"}, {"path", io::absolute_path(part["path"].string())}};
  }
  const std::string_view url = part["url"].text();
  const std::size_t end = url.find(kEncoding);
  if (type == "image" && url.starts_with(kScheme) && end != std::string_view::npos) {
    return Object{{"type", "blob"},
                  {"mediaType", url.substr(kScheme.size(), end - kScheme.size())},
                  {"data", url.substr(end + kEncoding.size())}};
  }
  return fail(ErrorKind::invalid,
              fmt::format("this input of type \"{}\" cannot be passed on; give text, a localImage, "
                          "a mention, or an image with a data URL",
                          headline(type, kMaxQuotedBytes)));
}

}  // namespace

std::string protocol_id(View session, std::string_view id) {
  return fmt::format("{}.{}", session["number"].integer().value_or(0), id);
}

std::string api_id(std::string_view id) { return std::string(id.substr(id.find('.') + 1)); }

std::string_view or_default(View text) { return text.text().empty() ? kDefault : text.text(); }

bool is_set(View value) {
  const Json& json = value.json();
  if (json.is_bool()) return value.is_true();
  if (json.is_structured()) return !value.items().empty() || !value.object().empty();
  return value && value.text() != kDefault;
}

Json approval_policy_of(View session) {
  if (const View chosen = session["metadata"]["approvalPolicy"]) return chosen.json();
  return is_one_of(session["approvals"].text(), {"allow", "deny"}) ? "never" : "on-request";
}

Object status_of(std::string_view status) {
  if (status == "closed") return {{"type", "notLoaded"}};
  if (!is_one_of(status, {"working", "asking", "stopping"})) return {{"type", "idle"}};
  return {{"type", "active"},
          {"activeFlags", status == "asking" ? strings({"waitingOnApproval"}) : Array{}}};
}

Object thread_of(View session) {
  return {{"id", session["id"].text()},
          {"sessionId", session["id"].text()},
          {"forkedFromId", session["parent"].json()},
          {"name", session["title"].json()},
          {"preview", session["title"].text()},
          {"ephemeral", session["metadata"]["ephemeral"].is_true()},
          {"projectId", nullptr},
          {"historyMode", "paginated"},
          {"modelProvider", kProvider},
          {"model", or_default(session["model"])},
          {"createdAt", seconds_of(session["created"])},
          {"updatedAt", seconds_of(session["changed"])},
          {"status", status_of(session["status"].text())},
          {"cwd", session["cwd"].text()},
          {"cliVersion", BERTH_VERSION},
          {"source", "cli"},
          {"turns", Array{}}};
}

Object opened(View session) {
  return {{"thread", thread_of(session)}, {"model", or_default(session["model"])},
          {"modelProvider", kProvider},   {"reasoningEffort", session["effort"].json()},
          {"cwd", session["cwd"].text()}, {"approvalPolicy", approval_policy_of(session)},
          {"approvalsReviewer", "user"},  {"sandbox", sandbox_of(session)}};
}

Object turn_of(std::string_view id, View end) {
  const std::string_view outcome = end ? end["outcome"].text() : "inProgress";
  const bool failed = !is_one_of(outcome, {"inProgress", "completed", "interrupted"});
  Object turn{{"id", id},
              {"items", Array{}},
              {"itemsView", "notLoaded"},
              {"status", failed ? "failed" : outcome},
              {"error", nullptr}};
  if (failed) {
    const View error = end["error"];
    turn["error"] = Object{
        {"message", error ? error["message"].text() : "the turn was lost; send the message again"},
        {"codexErrorInfo", error_info(error["cause"].text())}};
  }
  return turn;
}

Object item_of(View session, View item) {
  const std::string_view kind = item["kind"].text();
  const std::string_view text = item["text"].text();
  Object shape;
  if (kind == "text" || kind == "plan") {
    shape = {{"type", kind == "text" ? "agentMessage" : "plan"}, {"text", text}};
  } else if (kind == "reasoning") {
    shape = {{"type", "reasoning"},
             {"summary", text.empty() ? Array{} : strings({text})},
             {"content", Array{}}};
  } else if (kind == "file_change") {
    shape = file_change_of(item);
  } else {
    shape = item["command"] ? command_of(session, item) : tool_call_of(session, item);
  }
  shape["id"] = protocol_id(session, item["item"].text());
  return shape;
}

Object user_message_of(View session, View message) {
  const Object text{{"type", "text"},
                    {"text", either(message["displayText"], message["text"])},
                    {"text_elements", Array{}}};
  Array content{text};
  for (const View attachment : message["attachments"].items()) {
    if (!attachment["path"]) continue;
    const std::string_view path = attachment["path"].text();
    content.push_back(Object{{"type", "mention"}, {"name", path}, {"path", path}});
  }
  return {{"type", "userMessage"},
          {"id", protocol_id(session, message["message"].text())},
          {"clientId", nullptr},
          {"content", std::move(content)}};
}

Array steps_of(View plan) {
  Array steps;
  for (const View step : plan["steps"].items()) {
    const std::string_view status = step["status"].text();
    steps.push_back(Object{{"step", step["text"].text()},
                           {"status", status == "in_progress" ? "inProgress" : status}});
  }
  return steps;
}

Array models_of(View description) {
  const std::string_view usual = or_default(description["model"]);
  Array efforts;
  for (const View effort : description["efforts"].items())
    efforts.push_back(Object{{"reasoningEffort", effort.text()}, {"description", ""}});
  Array models;
  bool has_usual = false;
  const auto add = [&](std::string_view id, View model) {
    has_usual = has_usual || id == usual;
    models.push_back(Object{{"id", id},
                            {"model", id},
                            {"displayName", model["name"] ? model["name"].text() : id},
                            {"description", model["description"].text()},
                            {"hidden", false},
                            {"isDefault", id == usual},
                            {"defaultReasoningEffort", kDefault},
                            {"supportedReasoningEfforts", efforts}});
  };
  for (const View model : description["models"].items()) add(model["id"].text(), model);
  if (!has_usual) add(usual, {});
  return models;
}

Request request_for(Dialect dialect, View session, View event, View item) {
  const View ask = event["data"];
  Object params{{"threadId", session["id"].text()},
                {"turnId", protocol_id(session, event["turn"].text())},
                {"itemId", protocol_id(session, either(item["item"], ask["ask"]))}};
  if (dialect == Dialect::generic) params["requestId"] = protocol_id(session, ask["ask"].text());
  if (ask["kind"].text() == "question") {
    merge(params, {{"questions", questions_of(ask)}, {"isBlocking", true}});
    return {"item/tool/requestUserInput", std::move(params)};
  }
  if (dialect == Dialect::generic) {
    merge(params, {{"toolName", either(ask["tool"], item ? item["kind"] : ask["title"])},
                   {"preview", either(ask["detail"], ask["title"])},
                   {"choices", strings({"allow", "allow_session", "deny"})}});
    return {"approval/request", std::move(params)};
  }
  merge(params, {{"startedAtMs", event["time"].json()}, {"reason", ask["title"].text()}});
  if (item["kind"].text() == "file_change") {
    return {"item/fileChange/requestApproval", std::move(params)};
  }
  merge(params,
        {{"command", either(ask["detail"], ask["title"])},
         {"cwd", either(item["cwd"], session["cwd"])},
         {"availableDecisions", strings({"accept", "acceptForSession", "decline", "cancel"})}});
  return {"item/commandExecution/requestApproval", std::move(params)};
}

Result<Object> answer_from(Dialect dialect, View event, View answer) {
  const View ask = event["data"];
  const std::string_view decision = answer["decision"].text();
  const bool is_generic = dialect == Dialect::generic;
  if (is_generic ? decision == "deny" : is_one_of(decision, {"decline", "cancel"})) {
    Object denial{{"decision", "deny"}};
    put(denial, "reason", answer["message"].text());
    return denial;
  }
  if (ask["kind"].text() == "question") return answers_from(ask, answer["answers"]);
  if (decision == (is_generic ? "allow" : "accept")) return Object{{"decision", "allow"}};
  if (decision == (is_generic ? "allow_session" : "acceptForSession")) {
    return Object{{"decision", "allow_always"}};
  }
  return fail(ErrorKind::invalid,
              is_generic ? "decision must be allow, allow_session or deny"
                         : "decision must be accept, acceptForSession, decline or cancel");
}

std::string_view generic_decision(std::string_view decision) {
  return decision == "allow_always" ? "allow_session" : decision;
}

void wrap_commands(Json& message) {
  if (Array* array = message.if_array()) {
    for (Json& entry : *array) wrap_commands(entry);
  } else if (Object* object = message.if_object()) {
    for (auto& member : *object) {
      if (member.key() == "command" && member.value().is_string()) {
        member.value() = in_shell(View(member.value()).text());
      } else if (member.key() != "arguments") {
        wrap_commands(member.value());
      }
    }
  }
}

Result<Object> message_from(View input) {
  if (input.items().empty()) {
    return fail(ErrorKind::invalid, R"(input must be a list such as [{"text": "Hello"}])");
  }
  std::vector<std::string_view> texts;
  Array attachments;
  std::string skill;
  for (const View part : input.items()) {
    if (part["type"].text() == "skill") {
      if (!std::exchange(skill, part["name"].string()).empty())
        return fail(ErrorKind::unsupported,
                    "a message runs one skill; send the others by themselves");
      continue;
    }
    if (is_one_of(part["type"].text(), {"", "text"}) && part["text"].is_string()) {
      texts.push_back(part["text"].text());
      continue;
    }
    auto attachment = attachment_from(part);
    BERTH_TRY(attachment);
    attachments.push_back(std::move(*attachment));
  }
  std::string text = fmt::to_string(fmt::join(texts, "\n"));
  if (!skill.empty() && (text + " ").starts_with("$" + skill + " "))
    text.erase(0, skill.size() + 2);
  Object message{{"text", text}};
  put(message, "command", skill);
  if (!attachments.empty()) message["attachments"] = std::move(attachments);
  return message;
}

}  // namespace berth::bridges::app_server
