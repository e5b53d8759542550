#include "sdk/convert.h"

#include "base/codec.h"
#include "base/text.h"
#include "io/process.h"
#include "io/system.h"

namespace berth::sdk {

// The installed headers cannot include the API's, so they repeat its names.
static_assert(MessageAccepted::kType == api::events::MessageAccepted::kType);
static_assert(MessageChanged::kType == api::events::MessageChanged::kType);
static_assert(TurnStarted::kType == api::events::TurnStarted::kType);
static_assert(TurnEnded::kType == api::events::TurnEnded::kType);
static_assert(ItemStarted::kType == api::events::ItemStarted::kType);
static_assert(ItemUpdated::kType == api::events::ItemUpdated::kType);
static_assert(ItemDelta::kType == api::events::ItemDelta::kType);
static_assert(ItemCompleted::kType == api::events::ItemCompleted::kType);
static_assert(AskOpened::kType == api::events::AskOpened::kType);
static_assert(AskResolved::kType == api::events::AskResolved::kType);
static_assert(ToolCalled::kType == api::events::ToolCalled::kType);
static_assert(ToolSettled::kType == api::events::ToolSettled::kType);
static_assert(SessionChanged::kType == api::events::SessionChanged::kType);
static_assert(Notice::kType == api::events::Notice::kType);

// These enumerators are named as in the API.
BOOST_DESCRIBE_ENUM(ErrorKind, internal, invalid, not_found, conflict, stale, busy, unsupported,
                    too_large, not_stored, agent)
BOOST_DESCRIBE_ENUM(Status, starting, idle, working, asking, stopping, relaunching, external,
                    parked, closed)
BOOST_DESCRIBE_ENUM(MessageState, queued, held, sent, delivered, withdrawn, rejected, unconfirmed)
BOOST_DESCRIBE_ENUM(Outcome, completed, interrupted, failed, lost)
BOOST_DESCRIBE_ENUM(ItemKind, text, reasoning, tool, file_change, plan, other)
BOOST_DESCRIBE_ENUM(AskKind, approval, question)
BOOST_DESCRIBE_ENUM(Delivery, queue, steer, interrupt)
BOOST_DESCRIBE_ENUM(Approvals, ask, allow, deny)
BOOST_DESCRIBE_ENUM(Sandbox, none, workspace)
BOOST_DESCRIBE_ENUM(Decision, deny, allow, allow_always)

namespace {

using detail::JsonAccess;

// An unknown name gives the first enumerator.
template <class E>
E read_enum(const Json& name) {
  return enum_named<E>(name.text()).value_or(E{});
}

bool is_true(const Json& value) { return value.boolean().value_or(false); }

Item read_item(const Json& data) {
  return {data["item"].text(), read_enum<ItemKind>(data["kind"]), data["text"].text(),
          data["name"].text(), data["title"].text()};
}

Question read_question(const Json& data) {
  Question question{data["text"].text(), data["header"].text(), {}, is_true(data["multiple"])};
  for (const Json& choice : data["choices"].items()) {
    question.choices.push_back({choice["label"].text(), choice["description"].text()});
  }
  return question;
}

Object attachment_param(const Attachment& attachment) {
  if (const File* file = std::get_if<File>(&attachment)) {
    return {{"type", "file"}, {"path", io::absolute_path(file->path)}};
  }
  const Blob& blob = std::get<Blob>(attachment);
  Object param{{"type", "blob"}, {"mediaType", blob.media_type}, {"data", to_base64(blob.bytes)}};
  put(param, "name", blob.name);
  return param;
}

Object server_param(const McpServer& server) {
  return {{"name", server.name},
          {"command", server.command},
          {"args", encode(server.args)},
          {"env", encode(server.env)}};
}

Object tool_param(const Tool& tool) {
  Object param{{"name", tool.name}, {"description", tool.description}};
  param["schema"] = Object{{"type", "object"}, {"properties", Object{}}};
  put(param, "schema", View(JsonAccess::unwrap(tool.schema)));
  if (tool.overrides_built_in) param["overridesBuiltIn"] = true;
  if (tool.skip_permission) param["skipPermission"] = true;
  if (tool.defer) param["defer"] = tool.defer == Defer::never ? "never" : "auto";
  put(param, "metadata", View(JsonAccess::unwrap(tool.metadata)));
  if (tool.terminal) param["terminal"] = true;
  return param;
}

template <class T>
Array list_param(const std::vector<T>& values, Object (*param)(const T&)) {
  Array list;
  for (const T& value : values) list.push_back(param(value));
  return list;
}

}  // namespace

MessageAccepted MessageAccepted::from(const Json& data) {
  return {data["message"].text(), read_enum<MessageState>(data["state"]), data["text"].text(),
          data["displayText"].text(), data["source"].text()};
}

MessageChanged MessageChanged::from(const Json& data) {
  MessageChanged changed{
      data["message"].text(), read_enum<MessageState>(data["state"]), {}, data["reason"].text()};
  if (!data["text"].is_null()) changed.text = data["text"].text();
  return changed;
}

TurnStarted TurnStarted::from(const Json& data) { return {data["message"].text()}; }

TurnEnded TurnEnded::from(const Json& data) {
  const Json usage = data["usage"];
  TurnEnded ended{.outcome = read_enum<Outcome>(data["outcome"]),
                  .usage = {usage["inputTokens"].integer(), usage["cachedInputTokens"].integer(),
                            usage["outputTokens"].integer(), usage["reasoningTokens"].integer(),
                            usage["costUsd"].number()}};
  if (ended.outcome == Outcome::failed) {
    const Json error = data["error"];
    ended.error = {ErrorKind::turn_failed, error["message"].text(), error["cause"].text()};
  } else if (ended.outcome == Outcome::lost) {
    ended.error = {ErrorKind::turn_failed,
                   "the turn was lost with its agent; the next message resumes the conversation",
                   "lost"};
  }
  return ended;
}

ItemStarted ItemStarted::from(const Json& data) { return {read_item(data)}; }
ItemDelta ItemDelta::from(const Json& data) { return {read_item(data)}; }

ItemUpdated ItemUpdated::from(const Json& data) {
  ItemUpdated update{read_item(data)};
  if (!data["tail"].is_null()) update.tail = data["tail"].text();
  return update;
}

ItemCompleted ItemCompleted::from(const Json& data) {
  return {read_item(data), data["status"].text()};
}

AskOpened AskOpened::from(const Json& data) {
  AskOpened ask{.ask = data["ask"].text(),
                .kind = read_enum<AskKind>(data["kind"]),
                .title = data["title"].text(),
                .detail = data["detail"].text(),
                .tool = data["tool"].text(),
                .automatic = is_true(data["automatic"])};
  for (const Json& question : data["questions"].items()) {
    ask.questions.push_back(read_question(question));
  }
  return ask;
}

AskResolved AskResolved::from(const Json& data) {
  return {data["ask"].text(), data["decision"].text(), data["by"].text()};
}

ToolCalled ToolCalled::from(const Json& data) {
  return {data["call"].text(), data["name"].text(), data["arguments"]};
}

ToolSettled ToolSettled::from(const Json& data) {
  return {data["call"].text(), data["status"].text(), data["text"].text()};
}

SessionChanged SessionChanged::from(const Json& data) {
  return {read_enum<Status>(data["status"]), data["model"].text(), data["title"].text()};
}

Notice Notice::from(const Json& data) { return {data["text"].text()}; }

namespace detail {

Error public_error(const berth::Error& error) {
  return {enum_named<ErrorKind>(name_of(error.kind)).value_or(ErrorKind::internal), error.message,
          error.what};
}

Event public_event(api::Event event) {
  return {.seq = event.seq,
          .time = std::chrono::system_clock::time_point(std::chrono::milliseconds(event.time)),
          .session = std::move(event.session),
          .turn = event.turn.value_or(""),
          .subagent = std::move(event.subagent),
          .type = std::move(event.type),
          .data = JsonAccess::wrap(std::move(event.data))};
}

SessionInfo read_session(const Json& session) {
  return {.id = session["id"].text(),
          .number = session["number"].integer().value_or(0),
          .name = session["name"].text(),
          .title = session["title"].text(),
          .agent = session["agent"].text(),
          .model = session["model"].text(),
          .cwd = session["cwd"].text(),
          .status = read_enum<Status>(session["status"]),
          .data = session};
}

Sent read_sent(const Json& sent) {
  return {sent["message"].text(), read_enum<Delivery>(sent["delivery"]),
          sent["seq"].integer().value_or(0)};
}

Object send_params(std::string_view text, const SendOptions& options) {
  Object params{{"text", text}};
  if (options.delivery) params["delivery"] = name_of(*options.delivery);
  if (options.source) params["source"] = options.source->text();
  put(params, "displayText", options.display_text);
  if (!options.attachments.empty()) {
    params["attachments"] = list_param(options.attachments, attachment_param);
  }
  put(params, "mode", options.mode);
  if (!options.headers.empty()) params["headers"] = encode(options.headers);
  if (options.trace) {
    Object trace{{"traceparent", options.trace->traceparent}};
    put(trace, "tracestate", options.trace->tracestate);
    params["trace"] = std::move(trace);
  }
  put(params, "outputSchema", View(JsonAccess::unwrap(options.output_schema)));
  put(params, "opId", options.op_id);
  return params;
}

Object create_params(const CreateOptions& options) {
  Object params{{"agent", options.agent},
                {"approvals", name_of(options.approvals)},
                {"env", encode(options.env ? *options.env : io::current_environment())}};
  // An adopted conversation has a folder of its own.
  if (!options.cwd.empty() || options.conversation.empty()) {
    params["cwd"] = io::absolute_path(options.cwd);
  }
  put(params, "model", options.model);
  put(params, "name", options.name);
  put(params, "title", options.title);
  put(params, "account", options.account);
  put(params, "effort", options.effort);
  put(params, "instructions", options.instructions);
  put(params, "resume", options.conversation);
  put(params, "metadata", View(JsonAccess::unwrap(options.metadata)));
  put(params, "options", View(JsonAccess::unwrap(options.agent_options)));
  if (options.sandbox) params["sandbox"] = name_of(*options.sandbox);
  if (options.network) params["network"] = *options.network;
  if (options.ask_timeout) params["askTimeout"] = options.ask_timeout->count();
  if (!options.mcp_servers.empty()) {
    params["mcpServers"] = list_param(options.mcp_servers, server_param);
  }
  if (!options.tools.empty()) params["tools"] = tools_param(options.tools);
  return params;
}

Array tools_param(const std::vector<Tool>& tools) { return list_param(tools, tool_param); }

Object answer_params(const Approval& approval) {
  Object params{{"decision", name_of(approval.decision)}};
  if (approval.decision == Decision::deny) put(params, "reason", approval.reason);
  return params;
}

}  // namespace detail
}  // namespace berth::sdk
