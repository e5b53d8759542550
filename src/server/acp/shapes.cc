#include "acp/shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "acp/extension.h"
#include "adapters/faults.h"
#include "adapters/translate.h"
#include "base/text.h"
#include "protocols/acp.h"
#include "protocols/mcp.h"

namespace berth::adapters::acp {
namespace {

using core::Cause;
using core::Outcome;

constexpr std::size_t kMaxPathBytes = 4096;
constexpr std::size_t kMaxErrorDataBytes = 2000;

std::string file_uri(std::string_view path) {
  std::string uri = "file://";
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || contains("/-._~", std::string_view(&c, 1));
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

void add_values(View options, std::vector<core::Model>& values) {
  for (const View option : options.items()) {
    if (option["value"]) {
      values.push_back(
          {option["value"].string(), option["name"].string(), option["description"].string()});
    }
    add_values(option["options"], values);  // A group.
  }
}

std::string command_of(View input) {
  std::string command = input["command"].string();
  for (const View word : input["command"].items()) {
    command.append(command.empty() ? "" : " ").append(word.text());
  }
  return command;
}

}  // namespace

Object describe(const McpServer& server) {
  Array pairs;
  for (const auto& [name, value] : server.url.empty() ? server.env : server.headers)
    pairs.push_back(Object{{"name", name}, {"value", value}});
  if (!server.url.empty())
    return {{"type", "http"},
            {"name", server.name},
            {"url", server.url},
            {"headers", std::move(pairs)}};
  return {{"name", server.name},
          {"command", server.command},
          {"args", encode(server.args)},
          {"env", std::move(pairs)}};
}

bool is_served(View call, const std::vector<std::string>& tools) {
  const View named = call["_meta"]["gemini-cli"]["mcp"];
  // The title of a command, or of an edit, is the model's to choose.
  const std::string_view title = call["kind"].text() == "other" ? call["title"].text() : "";
  return std::ranges::any_of(tools, [&](const std::string& tool) {
    if (named)
      return named["server_name"].text() == mcp::kServer && named["tool_name"].text() == tool;
    return title == fmt::format("{}_{}", mcp::kServer, tool);
  });
}

Object session_params(const Launch& launch) {
  Array servers;
  for (const McpServer& server : launch.setup.mcp_servers) servers.push_back(describe(server));
  Object params{{"cwd", launch.cwd}, {"mcpServers", std::move(servers)}};
  if (!launch.added_folders.empty()) params["additionalDirectories"] = encode(launch.added_folders);
  merge(params, launch.setup.options);
  put(params, "sessionId", launch.origin.empty() ? launch.conversation : launch.origin);
  return params;
}

std::map<std::string, std::string> variables_for_ui(const Launch& launch) {
  Object params = session_params(launch);
  extend(params, launch_extension(launch));
  return {{std::string(protocols::acp::kParamsVariable), print_json(params)}};
}

void drop_http_servers(Object& params, Output& out) {
  Array kept;
  for (const View server : View(params["mcpServers"]).items()) {
    if (server["url"])
      out.report(server_failed(server["name"].text(), "this agent takes none over HTTP"));
    if (!server["url"]) kept.push_back(server.json());
  }
  params["mcpServers"] = std::move(kept);
}

core::CommandsListed commands_from(View update, bool can_compact) {
  core::CommandsListed all;
  for (const View one : update["availableCommands"].items())
    all.commands.push_back(
        {one["name"].string(), one["description"].string(), one["input"]["hint"].string()});
  if (can_compact) all.commands.push_back(compact_command(true));
  return all;
}

Array prompt_of(const core::Content& content, bool is_extended) {
  // A space of no width, which no agent trims, on a line of its own.
  constexpr std::string_view kGuard = "\u200B\n";
  if (!content.command.empty()) return Array(1, text_block(command_line(content)));
  Array prompt;
  const bool needs_guard = !is_extended && trim(content.text).find_first_of("/$") == 0;
  if (!content.text.empty())
    prompt.push_back(text_block(std::string(needs_guard ? kGuard : "") + content.text));
  for (const core::Attachment& attachment : content.attachments) {
    const std::string& path = attachment.path;
    if (attachment.is_image()) {
      prompt.push_back(Object{
          {"type", "image"}, {"mimeType", attachment.media_type}, {"data", attachment.data}});
    } else if (attachment.type == core::AttachmentType::file) {
      prompt.push_back(Object{{"type", "resource_link"},
                              {"uri", file_uri(path)},
                              {"name", path.substr(path.rfind('/') + 1)}});
    } else {
      prompt.push_back(text_block(attachment_text(attachment)));
    }
  }
  return prompt;
}

Setting setting_from(View session, std::string_view category) {
  Setting setting;
  for (const View option : session["configOptions"].items()) {
    if (option["category"].text() != category) continue;
    setting = {.option = option["id"].string(), .initial = option["currentValue"].string()};
    add_values(option["options"], setting.values);
    return setting;
  }
  // The form that came before config options.
  if (category == "model") {
    setting.initial = session["models"]["currentModelId"].text();
    setting.values = models_from(session["models"]["availableModels"], "modelId", "name");
  } else if (category == "mode") {
    setting.initial = session["modes"]["currentModeId"].text();
    setting.values = models_from(session["modes"]["availableModes"], "id", "name");
  }
  return setting;
}

std::string item_key(View call) { return "tool:" + call["toolCallId"].string(); }

core::ItemChanged item_from(View call) {
  core::ItemChanged change{.key = item_key(call),
                           .subagent = extension_of(call)["subagent"].string()};
  const std::string_view kind = call["kind"].text();
  Array changes;
  Array blocks;
  for (const View part : call["content"].items()) {
    if (part["type"].text() == "diff") {
      changes.push_back(
          change_between(part["path"].text(), part["oldText"].text(), part["newText"].text()));
    } else if (part["content"]) {
      blocks.push_back(part["content"].json());
    }
  }
  Object& fields = change.fields;
  put(fields, "title", call["title"].text());
  if (kind == "edit" || kind == "delete" || kind == "move" || !changes.empty()) {
    change.kind = core::ItemKind::file_change;
  }
  put(fields, "name", call["name"] ? call["name"].text() : kind);
  put(fields, "input", call["rawInput"]);
  // Other tools have a `command` too, such as "create".
  if (kind == "execute") put(fields, "command", command_of(call["rawInput"]));
  for (const char* key : {"cwd", "dir_path", "workdir"}) {
    put(fields, "cwd", cut(call["rawInput"][key].text(), kMaxPathBytes));
  }
  Array paths;
  for (const View location : call["locations"].items()) {
    if (location["path"].is_string()) paths.push_back(location["path"].json());
  }
  if (!paths.empty()) fields["paths"] = std::move(paths);
  if (!changes.empty()) fields["changes"] = std::move(changes);
  const View output = call["rawOutput"];
  if (const auto code =
          (output["exitCode"] ? output["exitCode"] : output["metadata"]["exit"]).integer()) {
    fields["exitCode"] = *code;
  }
  if (!blocks.empty()) change.text = content_text(Json(std::move(blocks)));
  const std::string_view status = call["status"].text();
  if (status == "completed") change.status = core::ItemStatus::completed;
  if (status == "failed") change.status = core::ItemStatus::failed;
  return change;
}

void add_matter(View request, const std::vector<std::string>& servers, bool titles_commands,
                core::AskRaised& ask) {
  const View call = request["toolCall"];
  ask.tool = tool_named(call["name"].text());
  // Gemini CLI and opencode tell an MCP tool only by its title.
  const std::string title =
      is_one_of(call["kind"].text(), {"", "other"}) && !call["name"] ? call["title"].string() : "";
  constexpr std::string_view kEnd = " MCP Server)";
  if (const std::size_t at = title.find(" ("); title.ends_with(kEnd) && at != std::string::npos)
    ask.tool = fmt::format("mcp/{}/{}", title.substr(at + 2, title.size() - kEnd.size() - at - 2),
                           title.substr(0, at));
  std::size_t longest = 0;
  for (const std::string& server : servers) {
    if (!title.starts_with(server + "_") || title.ends_with(kEnd) || server.size() < longest)
      continue;
    longest = server.size();
    ask.tool = fmt::format("mcp/{}/{}", server, title.substr(server.size() + 1));
  }
  for (const View location : call["locations"].items()) {
    if (is_one_of(call["kind"].text(), {"read", "search"}))
      ask.reads.push_back(location["path"].string());
  }
  if (call["kind"].text() == "execute" && command_of(call["rawInput"]).empty()) {
    ask.hides_command = true;
    if (titles_commands) ask.fields["command"] = call["title"].text();
    // Its folder leads the text beside it.
    const std::string_view text = call["content"].at(0)["content"]["text"].text();
    if (titles_commands && text.starts_with("[in ")) {
      ask.fields["cwd"] = text.substr(4, text.find(']') - 4);
      ask.exceeds = text.find(']') != text.rfind(']');
    }
  }
  if (const View confined = extension_of(request)["confined"]) {
    ask.is_confined = confined.is_true();
    if (!ask.is_confined) ask.warnings.emplace_back("Outside the sandbox");
  }
}

void add_replayed(std::vector<core::PastTurn>& turns, View update) {
  const std::string_view type = update["sessionUpdate"].text();
  core::PastEntry entry{.text = update["content"]["text"].string()};
  if (type == "tool_call") {
    core::ItemChanged call = item_from(update);
    entry = {call.kind, call.text.value_or(""), std::move(call.fields),
             call.status.value_or(core::ItemStatus::completed)};
  } else if (type == "agent_message_chunk" || type == "agent_thought_chunk") {
    entry.kind = type == "agent_message_chunk" ? core::ItemKind::text : core::ItemKind::reasoning;
  } else if (type != "user_message_chunk") {
    return;
  }
  // Gemini CLI replays what it told the model itself as if somebody had said it.
  if (entry.text.starts_with("<session_context>") || entry.text.starts_with("[Function ")) return;
  if (turns.empty()) turns.emplace_back();
  std::vector<core::PastEntry>& entries = turns.back().entries;
  if (!entries.empty() && entry.fields.empty() && entries.back().kind == entry.kind) {
    entries.back().text += entry.text;
    return;
  }
  // An agent that marks its turns says itself where each begins.
  if (!entry.kind && !entries.empty() && turns.back().mark.empty()) turns.emplace_back();
  turns.back().entries.push_back(std::move(entry));
}

std::vector<core::Adoptable> conversations_from(View sessions) {
  std::vector<core::Adoptable> conversations;
  for (const View session : sessions.items()) {
    conversations.push_back({session["sessionId"].string(), session["title"].string(),
                             session["cwd"].string(),
                             millis_from_date(session["updatedAt"].text())});
  }
  return conversations;
}

std::optional<core::Retrying> retry_in(std::string_view thought) {
  if (!thought.starts_with("[Retry ") || !contains(thought, "Retrying")) return std::nullopt;
  constexpr std::string_view kCode = R"("code":)";
  const std::size_t code = thought.find(kCode);
  const auto status = code == std::string_view::npos
                          ? std::nullopt
                          : to_integer(thought.substr(code + kCode.size(), 3));
  return core::Retrying{fault_from(std::string(thought), status)};
}

core::TurnEnded end_from(std::string_view stop_reason) {
  if (stop_reason == "cancelled") return {Outcome::interrupted};
  if (stop_reason == "refusal") {
    return {Outcome::failed, core::Fault{Cause::refusal, "the model refused to continue"}};
  }
  if (stop_reason == "max_tokens" || stop_reason == "max_turn_requests") {
    return {Outcome::failed,
            core::Fault{Cause::budget,
                        fmt::format("the agent reached its limit ({}); send a message to continue",
                                    stop_reason)}};
  }
  return {Outcome::completed};
}

core::Fault fault_of(View error) {
  if (auto told = fault_in(error["data"]["berth"])) return *told;
  std::string message = error["message"].string();
  const View data = error["data"];
  const View details = data.is_string() ? data : data[data["details"] ? "details" : "message"];
  if (!contains(message, details.text())) message += ": " + cut(details.text(), kMaxErrorDataBytes);
  const std::int64_t code = error["code"].integer().value_or(0);
  if (code == protocols::acp::kAuthRequired && contains(to_lower(message), "auth")) {
    return {Cause::sign_in, std::move(message)};
  }
  // Some agents pass the model's HTTP status on as the code.
  return fault_from(std::move(message), code >= 400 ? std::optional(code) : std::nullopt);
}

core::Usage usage_from(View usage, bool thoughts_apart) {
  core::Usage used{.input_tokens = usage["inputTokens"].integer(),
                   .cached_input_tokens = usage["cachedReadTokens"].integer(),
                   .output_tokens = usage["outputTokens"].integer(),
                   .reasoning_tokens = usage["thoughtTokens"].integer()};
  // Agents differ on whether input and output include the cached and the thought. The total tells.
  const auto figure = [&](const char* name) { return usage[name].number().value_or(0); };
  double unexplained = figure("totalTokens") - figure("inputTokens") - figure("outputTokens");
  const auto include = [&](std::optional<std::int64_t>& sum, const char* part) {
    if (!sum || figure(part) > unexplained) return;
    sum = View(Json(static_cast<double>(*sum) + figure(part))).integer();
    unexplained -= figure(part);
  };
  include(used.input_tokens, "cachedReadTokens");
  include(used.input_tokens, "cachedWriteTokens");
  if (thoughts_apart) unexplained = figure("thoughtTokens");
  include(used.output_tokens, "thoughtTokens");
  return used;
}

View option_of(View options, std::string_view kind) {
  const auto found =
      std::ranges::find(options.items(), kind, [](View option) { return option["kind"].text(); });
  return found != options.items().end() ? View(*found) : View();
}

Object permission_reply(View options, const core::Resolve& resolve, bool takes_reason) {
  // The core keeps allow-always, since an agent may write its own version of it to its config.
  const bool denied = resolve.decision == core::Decision::deny;
  View option = option_of(options, denied ? "reject_once" : "allow_once");
  if (!option && !denied) option = option_of(options, "allow_always");
  if (!option || resolve.cancelled) return {{"outcome", Object{{"outcome", "cancelled"}}}};
  Object reply{
      {"outcome", Object{{"outcome", "selected"}, {"optionId", option["optionId"].json()}}}};
  if (takes_reason && !resolve.reason.empty()) extend(reply, {{"reason", resolve.reason}});
  return reply;
}

}  // namespace berth::adapters::acp
