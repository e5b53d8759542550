#include "builtin/acp_client.h"

#include <fmt/format.h>

#include "base/limits.h"
#include "base/text.h"
#include "builtin/context.h"
#include "io/system.h"

namespace berth::builtin {
namespace {

using models::BlockKind;
using models::Role;

// Past this, the client gets what the model gets, when the command ends.
constexpr std::size_t kMaxStreamedOutputBytes = 256 * kKiB;
constexpr std::size_t kMaxQuotedBytes = 100;

Object text_content(std::string_view text) { return {{"type", "text"}, {"text", text}}; }

Object content_of(const models::Block& block) {
  if (block.kind != BlockKind::image) return text_content(block.text);
  return {{"type", "image"}, {"mimeType", block.media_type}, {"data", block.text}};
}

Array tool_content(std::string_view text) {
  return {Object{{"type", "content"}, {"content", text_content(text)}}};
}

Object fields_of(const Call& call) {
  const tools::Action& action = call.action;
  Object fields{{"toolCallId", call.id},
                {"name", call.name},
                {"title", action.title},
                {"kind", name_of(action.kind)}};
  put(fields, "rawInput", View(call.input));
  if (!action.path.empty()) fields["locations"] = Array{Object{{"path", action.path}}};
  if (action.change) {
    fields["content"] = Array{Object{{"type", "diff"},
                                     {"path", action.path},
                                     {"oldText", encode(action.change->before)},
                                     {"newText", action.change->after}}};
  }
  return fields;
}

void mark(Object& fields, std::string_view key, Json value) {
  merge(fields, {{"_meta", Object{{"berth", Object{{key, std::move(value)}}}}}});
}

Object form_for(const core::Question& question) {
  std::string choices;
  for (const core::Choice& choice : question.choices) {
    choices += (choices.empty() ? "Such as: " : ", ") + choice.label;
  }
  Object answer{{"type", "string"}, {"title", "Answer"}};
  put(answer, "description", choices);
  return {{"mode", "form"},
          {"message", question.text},
          {"requestedSchema", Object{{"type", "object"},
                                     {"properties", Object{{"answer", std::move(answer)}}},
                                     {"required", Array{"answer"}}}}};
}

Result<models::Block> block_from(View content) {
  const std::string_view type = content["type"].text();
  const View resource = content["resource"];
  if (type == "text") return models::Block{.text = content["text"].string()};
  if (type == "image") {
    return models::Block{BlockKind::image, content["data"].string(), content["mimeType"].string()};
  }
  if (type == "resource_link") {
    return models::Block{.text = fmt::format("The user attached {}: {}", content["name"].text(),
                                             content["uri"].text())};
  }
  if (type == "resource" && resource["text"].is_string()) {
    return models::Block{.text = fmt::format("The user attached {}:\n{}", resource["uri"].text(),
                                             resource["text"].text())};
  }
  if (type == "resource" && resource["mimeType"].text().starts_with("image/")) {
    return models::Block{BlockKind::image, resource["blob"].string(),
                         resource["mimeType"].string()};
  }
  return fail(ErrorKind::invalid,
              fmt::format("this \"{}\" content cannot go to a model; send text, an image or a link",
                          headline(type, kMaxQuotedBytes)));
}

}  // namespace

Result<std::vector<models::Block>> blocks_from(View prompt) {
  std::vector<models::Block> blocks;
  for (const View content : prompt.items()) {
    auto block = block_from(content);
    BERTH_TRY(block);
    if (!block->text.empty()) blocks.push_back(std::move(*block));
  }
  if (blocks.empty()) return fail(ErrorKind::invalid, "the prompt is empty; give it some text");
  return blocks;
}

AcpClient::AcpClient(rpc::Peer& peer, std::string session, Abilities abilities)
    : peer_(peer), session_(std::move(session)), abilities_(abilities) {}

void AcpClient::update(std::string_view type, Object fields, const std::string& subagent) {
  fields["sessionUpdate"] = type;
  if (!subagent.empty()) mark(fields, "subagent", Json(subagent));
  peer_.notify("session/update", Object{{"sessionId", session_}, {"update", std::move(fields)}});
}

void AcpClient::chunk(std::string_view type, Object content, const std::string& subagent) {
  update(type, {{"content", std::move(content)}, {"messageId", message_}}, subagent);
}

void AcpClient::extend(std::string_view method, Object params) {
  params["sessionId"] = session_;
  if (abilities_.extension) peer_.notify(method, std::move(params));
}

Result<Json> AcpClient::call(std::string method, Object params, std::stop_token stop) {
  params["sessionId"] = session_;
  return peer_.call(std::move(method), std::move(params),
                    {.stop = std::move(stop), .cancel_method = "$/cancel_request"});
}

Object AcpClient::take_usage() {
  const core::Usage usage = std::exchange(usage_, {});
  if (!usage.input_tokens && !usage.output_tokens) return {};
  const std::int64_t input = usage.input_tokens.value_or(0);
  const std::int64_t output = usage.output_tokens.value_or(0);
  Object told{{"inputTokens", input}, {"outputTokens", output}, {"totalTokens", input + output}};
  if (usage.cached_input_tokens) told["cachedReadTokens"] = *usage.cached_input_tokens;
  if (usage.reasoning_tokens) told["thoughtTokens"] = *usage.reasoning_tokens;
  return told;
}

void AcpClient::began(const std::string& mark) { extend("_berth/began", {{"mark", mark}}); }

void AcpClient::next_message() { message_ = io::random_uuid(); }

void AcpClient::say(BlockKind kind, std::string_view text, const std::string& subagent) {
  // An editor would take a sub-agent's words for the answer.
  const bool is_aside = kind == BlockKind::thinking || (!subagent.empty() && !abilities_.extension);
  chunk(is_aside ? "agent_thought_chunk" : "agent_message_chunk", text_content(text), subagent);
}

void AcpClient::notice(const std::string& text, const std::string& subagent) {
  if (abilities_.extension)
    return extend("_berth/notice", {{"text", text}, {"subagent", subagent}});
  update("agent_thought_chunk", {{"content", text_content(text + '\n')}});
}

void AcpClient::used(const core::Usage& usage) {
  if (abilities_.extension) return extend("_berth/used", {{"usage", encode(usage)}});
  usage_.add(usage);
}

void AcpClient::filled(std::int64_t tokens, std::int64_t of) {
  update("usage_update", {{"used", tokens}, {"size", of}});
}

void AcpClient::background(bool busy) { extend("_berth/background", {{"busy", busy}}); }

void AcpClient::plan(View steps) {
  Array entries;
  for (const View step : steps.items()) {
    entries.push_back(Object{{"content", step["text"].text()},
                             {"priority", "medium"},
                             {"status", step["status"] ? step["status"].text() : "pending"}});
  }
  update("plan", {{"entries", std::move(entries)}});
}

void AcpClient::begin_call(const Call& call) {
  output_bytes_ = 0;
  Object fields = fields_of(call);
  fields["status"] = call.action.asks ? "pending" : "in_progress";
  update("tool_call", std::move(fields), call.subagent);
}

Approval AcpClient::approve(const Call& call, std::stop_token stop) {
  const auto option = [](std::string_view kind, std::string_view name) {
    return Object{{"optionId", kind}, {"kind", kind}, {"name", name}};
  };
  Object params{{"toolCall", fields_of(call)},
                {"options", Array{option("allow_once", "Allow"),
                                  option("allow_always", "Allow, and its repeats"),
                                  option("reject_once", "Deny")}}};
  if (!call.subagent.empty()) mark(params, "subagent", Json(call.subagent));
  const Json reply =
      this->call("session/request_permission", std::move(params), std::move(stop)).value_or(Json());
  const View outcome = View(reply)["outcome"];
  const std::string_view chosen =
      outcome["outcome"].text() == "selected" ? outcome["optionId"].text() : "";
  const Approval approval{is_one_of(chosen, {"allow_once", "allow_always"}),
                          chosen == "allow_always",
                          View(reply)["_meta"]["berth"]["reason"].string()};
  if (approval.allowed && !abilities_.extension) {
    update("tool_call_update", {{"toolCallId", call.id}, {"status", "in_progress"}});
  }
  return approval;
}

void AcpClient::output(const Call& call, std::string_view text) {
  output_bytes_ += text.size();
  if (output_bytes_ > kMaxStreamedOutputBytes) return;
  extend("_berth/output", {{"toolCallId", call.id}, {"text", text}, {"subagent", call.subagent}});
}

void AcpClient::end_call(const Call& call, const tools::Outcome& outcome) {
  Object fields{{"toolCallId", call.id}, {"status", outcome.failed ? "failed" : "completed"}};
  if (outcome.exit_code) fields["rawOutput"] = Object{{"exitCode", *outcome.exit_code}};
  const bool has_it_all =
      abilities_.extension && outcome.exit_code && output_bytes_ <= kMaxStreamedOutputBytes;
  // New content would take the place of the diff.
  const bool shows_diff = call.action.change && !outcome.failed;
  if (!has_it_all && !shows_diff) fields["content"] = tool_content(outcome.text);
  update("tool_call_update", std::move(fields), call.subagent);
}

Result<std::string> AcpClient::ask(const core::Question& question, std::stop_token stop) {
  if (!abilities_.extension && !abilities_.forms) {
    return fail(ErrorKind::unsupported, "This client cannot show a question. Ask in your reply.");
  }
  const auto reply =
      abilities_.extension
          ? call("_berth/ask", {{"questions", Array{encode(question)}}}, std::move(stop))
          : call("elicitation/create", form_for(question), std::move(stop));
  const View given = reply ? View(*reply) : View();
  const View answer = abilities_.extension ? given["answers"].at(0) : given["content"]["answer"];
  if (answer.is_string()) return answer.string();
  return fail(ErrorKind::agent, fmt::format("The user did not answer. {}", given["reason"].text()));
}

HostResult AcpClient::call_host(const Call& call, std::stop_token stop) {
  const auto result = this->call("_berth/call",
                                 {{"toolCallId", call.id},
                                  {"name", call.name},
                                  {"arguments", call.input},
                                  {"subagent", call.subagent}},
                                 std::move(stop))
                          .and_then([](const Json& reply) { return decode<HostResult>(reply); });
  return result ? *result : HostResult{"There is no result: " + result.error().message, true};
}

void AcpClient::replay(const Record& record) {
  if (!record.turn.empty()) began(record.turn);
  if (record.end) extend("_berth/ended", encode_object(*record.end));
  if (!record.message) return;
  const models::Message& message = *record.message;
  next_message();
  if (message.role == Role::tool) {
    const models::Block block = std::move(calls_[message.call]);
    calls_.erase(message.call);
    Object fields = fields_of({message.call,
                               block.name,
                               parse_json(block.text).value_or(Json()),
                               {.kind = record.kind, .title = record.action}});
    fields["status"] = message.failed ? "failed" : "completed";
    fields["content"] = tool_content(text_of(message));
    return update("tool_call", std::move(fields));
  }
  for (const models::Block& block : message.blocks) {
    if (block.kind == BlockKind::call) {
      calls_[block.id] = block;
    } else if (message.role == Role::user) {
      chunk("user_message_chunk", content_of(block));
    } else if (!block.text.empty()) {
      say(block.kind, block.text, "");
    }
  }
}

}  // namespace berth::builtin
