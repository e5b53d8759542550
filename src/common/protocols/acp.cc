#include "protocols/acp.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "rpc/message.h"

namespace berth::protocols::acp {
namespace {

constexpr int kNoSuchResource = -32002;

std::string field_of(std::size_t index) {
  return index == 0 ? "answer" : fmt::format("answer{}", index + 1);
}

Object usage_of(const api::Usage& usage) {
  const std::int64_t input = usage.input_tokens.value_or(0);
  const std::int64_t output = usage.output_tokens.value_or(0);
  Object told{{"inputTokens", input}, {"outputTokens", output}, {"totalTokens", input + output}};
  if (usage.cached_input_tokens) told["cachedReadTokens"] = *usage.cached_input_tokens;
  if (usage.reasoning_tokens) told["thoughtTokens"] = *usage.reasoning_tokens;
  return told;
}

}  // namespace

View extension_of(View holder) { return holder["_meta"]["berth"]; }

void extend(Object& holder, Object fields) {
  merge(holder, {{"_meta", Object{{"berth", std::move(fields)}}}});
}

Object describe_agent(std::string_view name, std::initializer_list<std::string_view> methods) {
  Object offered;
  for (const std::string_view method : methods) offered[method] = Object{};
  return {{"protocolVersion", 1},
          {"agentInfo", Object{{"name", name}, {"version", BERTH_VERSION}}},
          {"authMethods", Array{}},
          {"agentCapabilities",
           Object{{"loadSession", true},
                  {"promptCapabilities", Object{{"image", true}, {"embeddedContext", true}}},
                  {"mcpCapabilities", Object{{"http", true}}},
                  {"sessionCapabilities", std::move(offered)}}}};
}

Result<std::vector<api::McpServer>> servers_from(View list) {
  std::vector<api::McpServer> servers;
  for (const View entry : list.items()) {
    if (entry[entry["type"].text() == "http" ? "url" : "command"].text().empty()) {
      return fail(
          ErrorKind::invalid,
          fmt::format("the MCP server \"{}\" is neither stdio nor http; give it a command or a url",
                      headline(entry["name"].text(), kMaxQuotedBytes)));
    }
    api::McpServer server{.name = entry["name"].string(),
                          .command = entry["command"].string(),
                          .url = entry["url"].string()};
    for (const View header : entry["headers"].items())
      server.headers[header["name"].string()] = header["value"].text();
    // Editors let a name be anything.
    std::ranges::replace_if(
        server.name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
    for (const View argument : entry["args"].items()) server.args.push_back(argument.string());
    for (const View set : entry["env"].items())
      server.env[set["name"].string()] = set["value"].text();
    servers.push_back(std::move(server));
  }
  return servers;
}

Object select_option(std::string_view id, std::string_view category, std::string_view name,
                     std::string_view current, const std::vector<api::Model>& values) {
  Array options;
  for (const api::Model& value : values) {
    options.push_back(
        Object{{"value", value.id}, {"name", value.name.empty() ? value.id : value.name}});
    put(options.back().as_object(), "description", value.description);
  }
  if (std::ranges::count(values, current, &api::Model::id) == 0)
    options.push_back(Object{{"value", current}, {"name", current}});
  return {{"id", id},         {"category", category},    {"name", name},
          {"type", "select"}, {"currentValue", current}, {"options", std::move(options)}};
}

Object settings_reply(std::string_view mode, const std::vector<api::Model>& modes,
                      std::string_view model, const std::vector<api::Model>& models) {
  Object settings;
  Array options;
  if (!mode.empty()) {
    settings["modes"] = Object{{"currentModeId", mode}, {"availableModes", encode(modes)}};
    options.emplace_back(select_option("mode", "mode", "Mode", mode, modes));
  }
  if (!model.empty()) options.emplace_back(select_option("model", "model", "Model", model, models));
  settings["configOptions"] = std::move(options);
  return settings;
}

Object commands_update(const std::vector<api::AgentCommand>& commands) {
  Array listed;
  for (const api::AgentCommand& one : commands) {
    Object entry{{"name", one.name}, {"description", one.description}};
    if (!one.hint.empty()) entry["input"] = Object{{"hint", one.hint}};
    listed.emplace_back(std::move(entry));
  }
  return {{"sessionUpdate", "available_commands_update"}, {"availableCommands", std::move(listed)}};
}

Object plan_update(View steps) {
  Array entries;
  for (const View step : steps.items()) {
    entries.push_back(Object{{"content", step["text"].text()},
                             {"priority", "medium"},
                             {"status", step["status"] ? step["status"].text() : "pending"}});
  }
  return {{"sessionUpdate", "plan"}, {"entries", std::move(entries)}};
}

Array permission_options() {
  const auto option = [](std::string_view kind, std::string_view name) {
    return Object{{"optionId", kind}, {"kind", kind}, {"name", name}};
  };
  return {option("allow_once", "Allow"), option("allow_always", "Allow, and its repeats"),
          option("reject_once", "Deny")};
}

std::string_view chosen_option(View reply) {
  return reply["outcome"]["outcome"].text() == "selected" ? reply["outcome"]["optionId"].text()
                                                          : "";
}

Object form_for(std::span<const api::Question> questions) {
  Object fields;
  Array required;
  for (const api::Question& question : questions) {
    // As a hint and not an enum, since any text is an answer.
    std::string choices;
    for (const api::Choice& choice : question.choices)
      choices += (choices.empty() ? "Such as: " : ", ") + choice.label;
    Object field{{"type", "string"}, {"title", questions.size() == 1 ? "Answer" : question.text}};
    put(field, "description", choices);
    required.emplace_back(field_of(fields.size()));
    fields[required.back().as_string()] = std::move(field);
  }
  return {
      {"mode", "form"},
      {"message", questions.size() == 1 ? questions.front().text : "The agent has some questions."},
      {"requestedSchema", Object{{"type", "object"},
                                 {"properties", std::move(fields)},
                                 {"required", std::move(required)}}}};
}

View form_answer(View reply, std::size_t index) { return reply["content"][field_of(index)]; }

// ACP gives -32000 a meaning of its own.
Object error_reply(const Json& id, const Error& error) {
  const int code = error.kind == ErrorKind::invalid     ? rpc::kInvalidParams
                   : error.kind == ErrorKind::not_found ? kNoSuchResource
                                                        : rpc::kInternalError;
  return rpc::error_response(id, error, code);
}

Object prompt_reply(const Json& id, api::Outcome outcome, const std::optional<api::Fault>& fault,
                    const api::Usage& usage) {
  Object result{{"stopReason", outcome == api::Outcome::completed ? "end_turn" : "cancelled"}};
  if (usage.input_tokens || usage.output_tokens) result["usage"] = usage_of(usage);
  if (!fault) return rpc::response(id, std::move(result));
  const Object extension{{"berth", Object{{"fault", encode(fault)}}}};
  if (fault->cause != api::Cause::budget && fault->cause != api::Cause::refusal) {
    Object reply = rpc::error_response(
        id, {ErrorKind::agent, fault->message},
        fault->cause == api::Cause::sign_in ? kAuthRequired : rpc::kInternalError);
    merge(reply["error"].as_object(), {{"data", extension}});
    return reply;
  }
  result["stopReason"] =
      fault->cause == api::Cause::refusal ? "refusal"
      : contains(fault->message, " tokens;") || contains(fault->message, "max_tokens")
          ? "max_tokens"
          : "max_turn_requests";
  result["_meta"] = extension;
  return rpc::response(id, std::move(result));
}

}  // namespace berth::protocols::acp
