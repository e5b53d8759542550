#include "codex/shapes.h"

#include <fmt/format.h>

#include "adapters/faults.h"
#include "adapters/questions.h"
#include "adapters/translate.h"
#include "base/text.h"

namespace berth::adapters::codex {
namespace {

using core::Cause;
using core::Decision;
using core::ItemKind;
using core::ItemStatus;

constexpr std::string_view kCommandApproval = "item/commandExecution/requestApproval";
constexpr std::string_view kChangeApproval = "item/fileChange/requestApproval";
constexpr std::string_view kPermissionsApproval = "item/permissions/requestApproval";
constexpr std::string_view kUserInput = "item/tool/requestUserInput";
constexpr std::string_view kElicitation = "mcpServer/elicitation/request";

// For a new or deleted file, Codex's `diff` is the file's content.
Array changes_from(View changes) {
  Array all;
  for (const View change : changes.items()) {
    const std::string_view path = change["path"].text();
    const std::string_view diff = change["diff"].text();
    const std::string_view type = change["kind"]["type"].text();
    if (type == "add") {
      all.push_back(change_between(path, "", diff));
    } else if (type == "delete") {
      all.push_back(change_between(path, diff, ""));
    } else if (const View target = change["kind"]["move_path"]) {
      all.push_back(Object{{"path", path},
                           {"diff", diff.substr(0, diff.rfind("\n\nMoved to: "))},
                           {"movedTo", target.text()}});
    } else {
      all.push_back(Object{{"path", path}, {"diff", diff}});
    }
  }
  return all;
}

// What a shell would make of `quoted`, if that is one word.
std::optional<std::string> only_word_of(std::string_view quoted) {
  std::string word;
  char quote = 0;
  for (std::size_t at = 0; at < quoted.size(); ++at) {
    const char c = quoted[at];
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = quote == 0 ? c : '\0';
    } else if (c == '\\' && quote != '\'' && at + 1 < quoted.size() &&
               (quote == 0 || contains("$`\"\\", quoted.substr(at + 1, 1)))) {
      word += quoted[++at];
    } else if (quote == 0 && c == ' ') {
      return std::nullopt;
    } else {
      word += c;
    }
  }
  return quote == 0 ? std::optional(word) : std::nullopt;
}

// The command as the model wrote it, without the system's shell that Codex wraps around it.
// `commandActions` will not do: it leaves out the parts that Codex takes for mere formatting.
std::string plain_command(View item) {
  const std::string_view command = item["command"].text();
  for (const char* folder : {"", "/bin/", "/usr/bin/"}) {
    for (const char* shell : {"bash -lc", "bash -c", "zsh -lc", "zsh -c", "sh -lc", "sh -c"}) {
      const std::string start = fmt::format("{}{} ", folder, shell);
      if (!command.starts_with(start)) continue;
      if (auto script = only_word_of(command.substr(start.size()))) return std::move(*script);
    }
  }
  return std::string(command);
}

std::string joined(View parts) {
  std::string text;
  for (const View part : parts.items()) text.append(text.empty() ? "" : "\n\n").append(part.text());
  return text;
}

ItemStatus status_from(std::string_view status) {
  if (status == "failed") return ItemStatus::failed;
  return status == "declined" ? ItemStatus::declined : ItemStatus::completed;
}

void describe_tool(View item, core::ItemChanged& change) {
  const std::string_view type = item["type"].text();
  Object& fields = change.fields;
  if (type == "commandExecution") {
    fields = {
        {"name", "shell"}, {"title", plain_command(item)}, {"command", item["command"].text()}};
    put(fields, "cwd", item["cwd"]);
    if (const auto code = item["exitCode"].integer()) fields["exitCode"] = *code;
    if (item["aggregatedOutput"]) change.text = item["aggregatedOutput"].string();
  } else if (type == "mcpToolCall" || type == "dynamicToolCall") {
    const std::string name = item["server"]
                                 ? fmt::format("{}.{}", item["server"].text(), item["tool"].text())
                                 : item["tool"].string();
    fields = {{"name", name}, {"title", name}};
    put(fields, "input", item["arguments"]);
    change.text = item["error"] ? item["error"]["message"].string()
                                : content_text(item["result"] ? item["result"]["content"]
                                                              : item["contentItems"]);
  } else if (type == "collabAgentToolCall") {
    fields = {{"name", item["tool"].text()}, {"title", item["tool"].text()}};
    put(fields, "input", item["prompt"]);
  } else if (type == "subAgentActivity") {
    fields = {
        {"name", "subagent"},
        {"title", fmt::format("Sub-agent {} {}", item["agentPath"].text(), item["kind"].text())}};
  } else if (type == "imageView") {
    fields = {{"name", "view_image"}, {"title", "View " + item["path"].string()}};
  } else if (type == "sleep") {
    fields = {{"name", "sleep"},
              {"title", fmt::format("Wait {} s", item["durationMs"].number().value_or(0) / 1000)}};
  } else if (type == "webSearch") {
    fields = {{"name", "web_search"}, {"title", item["query"].text()}};
  } else {
    change.kind = ItemKind::other;
    fields = other_item(type, item).fields;
  }
}

std::string title_with_reason(std::string_view title, View params) {
  const std::string_view reason = params["reason"].text();
  return reason.empty() ? std::string(title) : fmt::format("{}: {}", title, reason);
}

void describe_command(View params, core::AskRaised& ask) {
  const View host = params["networkApprovalContext"]["host"];
  const bool is_input = params["kind"].text() == "writeStdin";
  const char* action = is_input ? "Send input to a running command" : "Run a command";
  ask.title = title_with_reason(host ? "Reach " + host.string() : action, params);
  put(ask.fields, "command", params["command"]);
  put(ask.fields, "cwd", params["cwd"]);
  ask.scope = print_json(Array{params["kind"].json(), host.json()});
  ask.exceeds = is_input || host || params["additionalPermissions"];
  if (const View permissions = params["additionalPermissions"]) {
    ask.warnings.push_back("Widens the sandbox by " + print_json(permissions.json()));
  } else if (!host) {
    // The request does not tell a command that leaves the sandbox from one that only might.
    ask.warnings.emplace_back("May run outside the sandbox");
  }
}

Object sandbox_params(const api::Confinement& sandbox) {
  Object paths{{":root", "read"}};
  for (const std::string& path : sandbox.hidden) paths[path] = "deny";
  for (const std::string& path : sandbox.read_only) paths[path] = "read";
  for (const std::string& path : sandbox.writable) paths[path] = "write";
  const Object profile{{"filesystem", std::move(paths)},
                       {"network", Object{{"enabled", sandbox.network}}}};
  return {{"permissions", kProfile},
          {"approvalPolicy", "on-request"},
          {"config", Object{{"permissions." + std::string(kProfile), profile},
                            {"features.shell_snapshot", false},
                            {"shell_environment_policy.ignore_default_excludes", false},
                            {"shell_environment_policy.exclude", encode(sandbox.secrets)},
                            {"shell_environment_policy.set.TMPDIR", sandbox.temporary}}}};
}

std::string reviewed_action(View action) {
  for (const char* key : {"command", "program", "target", "toolName"}) {
    if (action[key]) return action[key].string();
  }
  return action["type"].string();
}

}  // namespace

core::Fault fault_of(View error) {
  std::string message = error["message"].string();
  if (const auto more = error["additionalDetails"].text(); !contains(message, more)) {
    message += fmt::format(" ({})", more);
  }
  const View info = error["codexErrorInfo"];
  if (info.is_object() && !info.object().empty()) {
    const auto status = View(info.object().begin()->value())["httpStatusCode"].integer();
    core::Fault fault = fault_from(std::move(message), status);
    if (!status && fault.cause == Cause::model) fault.cause = Cause::network;
    return fault;
  }
  const std::string_view code = info.text();
  if (code == "usageLimitExceeded" || code.ends_with("SpendLimitExceeded")) {
    return {Cause::quota, std::move(message)};
  }
  if (code == "rateLimitExceeded") return {Cause::rate_limit, std::move(message)};
  if (code == "contextWindowExceeded") return {Cause::too_large, std::move(message)};
  if (code == "sessionBudgetExceeded") return {Cause::budget, std::move(message)};
  if (is_one_of(code, {"cyberPolicy", "bioPolicy", "misalignmentPolicyViolation",
                       "inferenceHookDenied", "tooManyDenials"})) {
    return {Cause::refusal, std::move(message)};
  }
  if (is_one_of(code, {"serverOverloaded", "flexUnavailable", "modelNotFound",
                       "policyCapacityUnavailable"})) {
    return {Cause::model, std::move(message)};
  }
  if (code == "unauthorized") return {Cause::sign_in, std::move(message)};
  return fault_from(std::move(message));
}

Object thread_params(const Launch& launch) {
  // Codex's other reviewer is a model, whose approvals would pass berth's by.
  Object params{{"approvalsReviewer", "user"}};
  put(params, "model", launch.model);
  put(params, "developerInstructions", launch.setup.instructions);
  if (!launch.added_folders.empty()) {
    Array& roots = (params["runtimeWorkspaceRoots"] = encode(launch.added_folders)).as_array();
    roots.insert(roots.begin(), Json(launch.cwd));
  }
  Object config;
  put(config, "model_reasoning_effort", launch.effort);
  for (const auto& server : servers_by_name(launch.setup.mcp_servers)) {
    Object& entry =
        (config["mcp_servers." + std::string(server.key())] = server.value()).as_object();
    put(entry, "http_headers", View(server.value())["headers"]);
    for (const char* key : {"type", "headers"}) entry.erase(key);
  }
  if (!config.empty()) params["config"] = std::move(config);
  // The conversation keeps them, and so do its forks.
  if (launch.conversation.empty() && launch.origin.empty() && !launch.tools.empty()) {
    Array& tools = params["dynamicTools"].emplace_array();
    for (const core::Tool& tool : launch.tools) {
      tools.push_back(Object{{"type", "function"},
                             {"name", tool.name},
                             {"description", tool.description},
                             {"inputSchema", tool.schema}});
    }
  }
  merge(params, launch.setup.options);
  if (launch.sandbox) merge(params, sandbox_params(*launch.sandbox));
  // A new thread takes the process's folder. Given one, Codex would store it as trusted.
  params.erase("cwd");
  if (!launch.conversation.empty() || !launch.origin.empty()) {
    params["cwd"] = launch.cwd;
    params["threadId"] = launch.origin.empty() ? launch.conversation : launch.origin;
    put(params, "lastTurnId", launch.mark);
    params["excludeTurns"] = true;
  }
  return params;
}

Array input_of(const core::Content& content) {
  Array input;
  if (!content.text.empty()) input.push_back(text_block(content.text));
  for (const core::Attachment& attachment : content.attachments) {
    if (attachment.is_image()) {
      const auto url = fmt::format("data:{};base64,{}", attachment.media_type, attachment.data);
      input.push_back(Object{{"type", "image"}, {"url", url}});
    } else {
      input.push_back(text_block(attachment_text(attachment)));
    }
  }
  return input;
}

core::CommandsListed commands_from(View listed, std::map<std::string, std::string>& paths) {
  constexpr std::size_t kMaxSkills = 500;
  core::CommandsListed all{{compact_command(true),
                            {"review", "Review the uncommitted changes, or what you name",
                             "--base BRANCH, --commit COMMIT or instructions"}}};
  paths.clear();
  for (const View skill : listed["data"].at(0)["skills"].items()) {
    const std::string name = skill["name"].string();
    if (!skill["enabled"].is_true() || is_one_of(name, {api::kCompact, "review"}) ||
        paths.size() == kMaxSkills)
      continue;
    paths.emplace(name, skill["path"].text());
    all.commands.push_back({name, skill["description"].string()});
  }
  return all;
}

Object review_target(std::string_view text) {
  text = trim(text);
  const std::string_view named = trim(text.substr(text.find(' ') + 1));
  if (text.starts_with("--base ")) return {{"type", "baseBranch"}, {"branch", named}};
  if (text.starts_with("--commit ")) return {{"type", "commit"}, {"sha", named}};
  return text.empty() ? Object{{"type", "uncommittedChanges"}}
                      : Object{{"type", "custom"}, {"instructions", text}};
}

core::ItemChanged item_from(View item, bool completed) {
  core::ItemChanged change{.key = item["id"].string()};
  if (completed) change.status = status_from(item["status"].text());
  const std::string_view type = item["type"].text();
  if (type == "agentMessage" || type == "plan") {
    change.kind = type == "plan" ? ItemKind::plan : ItemKind::text;
    change.text = item["text"].string();
  } else if (type == "reasoning") {
    change.kind = ItemKind::reasoning;
    change.text = joined(item["summary"].items().empty() ? item["content"] : item["summary"]);
  } else if (type == "fileChange") {
    change.kind = ItemKind::file_change;
    const std::size_t count = item["changes"].items().size();
    change.fields = {{"title", count == 1 ? item["changes"].at(0)["path"].string()
                                          : fmt::format("{} files", count)},
                     {"changes", changes_from(item["changes"])}};
  } else {
    describe_tool(item, change);
  }
  return change;
}

std::optional<ItemKind> delta_kind(std::string_view method) {
  if (method == "item/agentMessage/delta") return ItemKind::text;
  if (method == "item/commandExecution/outputDelta") return ItemKind::tool;
  if (method == "item/plan/delta") return ItemKind::plan;
  if (method == "item/reasoning/summaryTextDelta" || method == "item/reasoning/textDelta") {
    return ItemKind::reasoning;
  }
  return std::nullopt;
}

core::TurnEnded end_from(View turn) {
  const std::string_view status = turn["status"].text();
  if (status == "interrupted") return {core::Outcome::interrupted};
  if (status != "failed" && !turn["error"]) return {core::Outcome::completed};
  if (!turn["error"]) return {core::Outcome::failed};
  return {core::Outcome::failed, fault_of(turn["error"])};
}

core::Usage usage_from(View tokens) {
  return {.input_tokens = tokens["inputTokens"].integer(),
          .cached_input_tokens = tokens["cachedInputTokens"].integer(),
          .output_tokens = tokens["outputTokens"].integer(),
          .reasoning_tokens = tokens["reasoningOutputTokens"].integer()};
}

std::vector<core::Limit> limits_from(View snapshot) {
  // An account may have further limits beside its main one, each with the same two windows.
  const std::string_view id = snapshot["limitId"].text();
  const std::string prefix = is_one_of(id, {"", "codex"}) ? "" : fmt::format("{} ", id);
  std::vector<core::Limit> limits;
  for (const char* name : {"primary", "secondary"}) {
    const View window = snapshot[name];
    if (!window) continue;
    limits.push_back({.name = prefix + name,
                      .used_percent = window["usedPercent"].number(),
                      .window_minutes = window["windowDurationMins"].integer(),
                      .resets_at = millis_from_seconds(window["resetsAt"])});
  }
  return limits;
}

std::optional<core::Notice> notice_from(std::string_view method, View params) {
  if (method == "warning" || method == "guardianWarning")
    return core::Notice{params["message"].string()};
  if (method == "configWarning" || method == "deprecationNotice") {
    const std::string text =
        fmt::format("{}\n{}", params["summary"].text(), params["details"].text());
    return core::Notice{std::string(trim(text))};
  }
  if (method == "model/rerouted") {
    return core::Notice{fmt::format("Codex answered with {} in place of {}.",
                                    params["toModel"].text(), params["fromModel"].text())};
  }
  if (method == "mcpServer/startupStatus/updated" && params["status"].text() == "failed")
    return server_failed(params["name"].text(), params["error"].text());
  if (method == "item/autoApprovalReview/completed") {
    const View review = params["review"];
    return core::Notice{fmt::format("Codex's own reviewer decided on {}: {}. {}",
                                    reviewed_action(params["action"]), review["status"].text(),
                                    review["rationale"].text())};
  }
  return std::nullopt;
}

std::optional<core::AskRaised> questions_in(View item) {
  core::AskRaised ask{.key = "message " + item["id"].string(), .kind = core::AskKind::question};
  ask.by_message = true;
  for (const View asked : item["questions"].items()) {
    core::Question& question = ask.questions.emplace_back(core::Question{asked["title"].string()});
    for (const View option : asked["options"].items())
      question.choices.push_back({option.string()});
  }
  if (item["type"].text() != "agentMessage" || ask.questions.empty()) return std::nullopt;
  return ask;
}

bool is_bookkeeping(std::string_view method) {
  const std::string_view family = method.substr(0, method.find('/'));
  return is_one_of(family, {"thread", "hook", "model", "error", "rawResponse", "rawResponseItem",
                            "autoApprovalReview", "serverRequest", "account", "warning"}) ||
         method.starts_with("item/autoApprovalReview/") || method.starts_with("item/fileChange/") ||
         is_one_of(method, {"item/started", "item/completed", "item/reasoning/summaryPartAdded",
                            "item/commandExecution/terminalInteraction",
                            "item/mcpToolCall/progress", "turn/started", "turn/completed",
                            "turn/diff/updated", "turn/plan/updated", "turn/moderationMetadata"});
}

std::optional<core::AskRaised> ask_from(Asked& asked, View params) {
  core::AskRaised ask{.key = print_json(asked.id), .item = params["itemId"].string()};
  if (asked.method == kCommandApproval) {
    describe_command(params, ask);
  } else if (asked.method == kChangeApproval) {
    ask.title = title_with_reason("Change files", params);
    if (const View root = params["grantRoot"]) {
      ask.warnings.push_back("Also allows later changes under " + root.string());
      ask.exceeds = true;
    }
  } else if (asked.method == kPermissionsApproval) {
    asked.subject = params["permissions"].json();
    ask.title = title_with_reason("Grant permissions", params);
    ask.fields["input"] = asked.subject;
    put(ask.fields, "cwd", params["cwd"]);
  } else if (asked.method == kUserInput) {
    asked.subject = params["questions"].json();
    ask.kind = core::AskKind::question;
    ask.questions = questions_from(asked.subject);
  } else if (asked.method == kElicitation && params["requestedSchema"]) {
    asked.subject = params["requestedSchema"].json();
    ask = form_ask(ask.key, params["message"].text(), asked.subject);
    put(ask.fields, "input", params["_meta"]["tool_params"]);
    ask.scope = params["message"].string();
    if (params["_meta"]["codex_approval_kind"].text() == "mcp_tool_call") {
      // The message alone has the tool's name, in quotes at its end.
      const std::string_view start =
          params["message"].text().substr(0, params["message"].text().rfind('"'));
      ask.tool =
          fmt::format("mcp/{}/{}", params["serverName"].text(), start.substr(start.rfind('"') + 1));
    }
  } else {
    return std::nullopt;
  }
  return ask;
}

Object reply_to(const Asked& asked, const core::Resolve& resolve) {
  const bool denied = resolve.decision == Decision::deny;
  // The core keeps allow-always. What Codex remembered would cover more, and leave no event.
  if (asked.method == kElicitation) return form_reply(resolve, asked.subject);
  if (asked.method == kPermissionsApproval) {
    return {{"permissions", denied ? Json(Object{}) : asked.subject}, {"scope", "turn"}};
  }
  if (asked.method == kUserInput) {
    Object answers;
    for (std::size_t i = 0; i < resolve.answers.size(); ++i) {
      answers[View(asked.subject).at(i)["id"].text()] =
          Object{{"answers", encode(std::vector{resolve.answers[i]})}};
    }
    return {{"answers", std::move(answers)}};
  }
  if (denied) return {{"decision", resolve.cancelled ? "cancel" : "decline"}};
  return {{"decision", "accept"}};
}

}  // namespace berth::adapters::codex
