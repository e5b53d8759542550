#include "claude/shapes.h"

#include <fmt/format.h>

#include "adapters/faults.h"
#include "adapters/questions.h"
#include "adapters/translate.h"
#include "base/text.h"

namespace berth::adapters::claude {
namespace {

using core::Cause;
using core::Outcome;

constexpr std::size_t kMaxTitleBytes = 200;

std::string title_of(std::string_view name, View input) {
  for (const char* key : {"file_path", "notebook_path", "url", "query", "pattern", "description"}) {
    if (input[key]) return fmt::format("{} {}", name, headline(input[key].text(), kMaxTitleBytes));
  }
  return std::string(name);
}

// Before the tool runs, only the pieces of text are known, and not their place in the file.
Array proposed_changes(std::string_view name, View input) {
  const std::string_view path = input["file_path"].text();
  if (name == "Write") return Array(1, change_between(path, "", input["content"].text()));
  Array changes;
  const auto add = [&](View edit) {
    changes.push_back(change_between(path, edit["old_string"].string() + "\n",
                                     edit["new_string"].string() + "\n"));
  };
  if (name == "Edit") add(input);
  if (name != "MultiEdit") return changes;
  for (const View edit : input["edits"].items()) add(edit);
  return changes;
}

// As one change, which the preview can place in the file.
Array replacing_change(View input, View changes) {
  Array replacements;
  const auto add = [&](View edit) {
    replacements.push_back(Object{{"old", edit["old_string"].text()},
                                  {"new", edit["new_string"].text()},
                                  {"all", edit["replace_all"].is_true()}});
  };
  if (input["old_string"]) add(input);
  for (const View edit : input["edits"].items()) add(edit);
  std::string diff;
  for (const View change : changes.items()) diff += change["diff"].text();
  return Array(1, Object{{"path", input["file_path"].text()},
                         {"diff", diff},
                         {"replacements", std::move(replacements)}});
}

void add_reasons(View request, core::AskRaised& ask) {
  const bool by_rule =
      request["matched_ask_rule"] || request["decision_reason_type"].text() == "rule";
  ask.needs_person = by_rule || request["requires_user_interaction"].is_true();
  if (by_rule) ask.warnings.emplace_back("A rule in Claude Code's settings asks for this");
  if (request["decision_reason"]) ask.warnings.push_back(request["decision_reason"].string());
  ask.exceeds = is_one_of(request["decision_reason_type"].text(), {"hook", "safetyCheck"});
  if (request["blocked_path"]) ask.fields["paths"] = Array(1, request["blocked_path"].json());
}

std::string diff_from(View hunks) {
  std::string diff;
  for (const View hunk : hunks.items()) {
    const auto figure = [&](const char* key) { return hunk[key].integer().value_or(0); };
    diff += fmt::format("@@ -{},{} +{},{} @@\n", figure("oldStart"), figure("oldLines"),
                        figure("newStart"), figure("newLines"));
    for (const View line : hunk["lines"].items()) diff.append(line.text()).append("\n");
  }
  return diff;
}

std::string message_of(View result) {
  std::string message = result["result"].string();
  for (const View error : result["errors"].items()) {
    message.append(message.empty() ? "" : "; ").append(error.text());
  }
  return message.empty() ? "Claude Code ended the turn: " + result["terminal_reason"].string()
                         : message;
}

}  // namespace

std::vector<std::string> arguments_for(const Launch& launch, const std::string& conversation) {
  std::vector<std::string> arguments{"-p",
                                     "--input-format",
                                     "stream-json",
                                     "--output-format",
                                     "stream-json",
                                     "--verbose",
                                     "--include-partial-messages",
                                     "--permission-prompt-tool",
                                     "stdio"};
  // The joined form keeps a value that starts with a dash from being taken for an option.
  arguments.push_back((launch.conversation.empty() ? "--session-id=" : "--resume=") + conversation);
  if (!launch.origin.empty()) {
    arguments.insert(arguments.end(), {"--resume=" + launch.origin, "--fork-session"});
    if (!launch.mark.empty()) arguments.push_back("--resume-session-at=" + launch.mark);
  }
  if (!launch.model.empty()) arguments.push_back("--model=" + launch.model);
  if (!launch.effort.empty()) arguments.push_back("--effort=" + launch.effort);
  return arguments;
}

Array content_of(const core::Content& content) {
  Array blocks;
  for (const core::Attachment& attachment : content.attachments) {
    if (attachment.is_image()) {
      const Object source{
          {"type", "base64"}, {"media_type", attachment.media_type}, {"data", attachment.data}};
      blocks.push_back(Object{{"type", "image"}, {"source", source}});
    } else {
      blocks.push_back(text_block(attachment_text(attachment)));
    }
  }
  const std::string text = content.command.empty() ? content.text : command_line(content);
  if (!text.empty()) blocks.push_back(text_block(text));
  return blocks;
}

std::vector<core::Model> models_from(View initialized) {
  return adapters::models_from(initialized["models"], "value", "displayName");
}

core::CommandsListed commands_from(View listed) {
  core::CommandsListed all;
  for (const View one : listed["commands"].items()) {
    const std::string name = one["name"].string();
    // These need its terminal, or would change the session behind berth's back.
    if (one["builtin"].is_true() &&
        (name.starts_with("__") ||
         is_one_of(name, {"clear", "model", "effort", "rename", "config", "auto-mode-setup",
                          "doctor", "color", "focus", "reload-plugins"})))
      continue;
    all.commands.push_back({name, one["description"].string(), one["argumentHint"].string()});
  }
  return all;
}

bool is_signed_out(View account) {
  return account["tokenSource"].text() == "none" && account["apiProvider"].text() == "firstParty" &&
         (!account["apiKeySource"] || account["apiKeySource"].text() == "none");
}

core::ItemChanged call_item(std::string_view id, std::string_view name, View input) {
  core::ItemChanged call{.key = std::string(id)};
  if (name == "TodoWrite" && input["todos"]) {
    call.kind = core::ItemKind::plan;
    call.fields = plan_item(input["todos"], "content").fields;
  } else if (Array changes = proposed_changes(name, input); !changes.empty()) {
    call.kind = core::ItemKind::file_change;
    call.fields = {{"title", title_of(name, input)}, {"changes", std::move(changes)}};
  } else {
    const View command = name == "Bash" ? input["command"] : View();
    call.fields = {{"name", name}, {"title", command ? command.string() : title_of(name, input)}};
    put(call.fields, "command", command);
    put(call.fields, "input", input);
  }
  return call;
}

void add_result(core::ItemChanged& call, View block, View details) {
  const bool failed = block["is_error"].is_true();
  call.status = failed ? core::ItemStatus::failed : core::ItemStatus::completed;
  const std::string text = content_text(block["content"]);
  if (call.kind == core::ItemKind::tool || failed) call.text = text;

  constexpr std::string_view kExit = "Exit code ";
  if (failed && text.starts_with(kExit)) {
    const std::size_t line_end = std::min(text.find('\n'), text.size());
    if (const auto code = to_integer(text.substr(kExit.size(), line_end - kExit.size()))) {
      call.fields["exitCode"] = *code;
      call.text = text.substr(std::min(line_end + 1, text.size()));
    }
  } else if (details["stdout"].is_string() && !details["backgroundTaskId"] && !failed) {
    call.fields["exitCode"] = 0;
  }
  if (const std::string diff = diff_from(details["structuredPatch"]); !diff.empty()) {
    call.fields["changes"] = Array(1, Object{{"path", details["filePath"].text()}, {"diff", diff}});
  }
}

core::AskRaised ask_from(std::string key, View request) {
  const std::string_view tool = request["tool_name"].text();
  const View input = request["input"];
  core::AskRaised ask{.key = std::move(key), .subagent = request["agent_id"].string()};
  if (tool == "AskUserQuestion") {
    ask.kind = core::AskKind::question;
    ask.questions = questions_from(input["questions"]);
    return ask;
  }
  // From the request alone, since a hook may have changed the input after the model wrote it.
  ask.fields = call_item("", tool, input).fields;
  ask.item = request["tool_use_id"].text();
  if (is_one_of(tool, {"Edit", "MultiEdit"}) && ask.fields.contains("changes")) {
    ask.fields["changes"] = replacing_change(input, ask.fields.at("changes"));
  }
  add_reasons(request, ask);
  ask.tool = tool_named(tool);
  if (const View path = input[tool == "Read" ? "file_path" : "path"];
      path && is_one_of(tool, {"Read", "Grep", "Glob"}))
    ask.reads = {path.string()};
  if (tool == "ExitPlanMode") {
    ask.title = "Leave plan mode, and carry out this plan";
    put(ask.fields, "input", input["plan"]);
    ask.markdown = input["plan"].is_string();
  } else if (tool == "Bash") {
    ask.title =
        input["description"] ? "Run a command: " + input["description"].string() : "Run a command";
    if (input["dangerouslyDisableSandbox"].is_true()) {
      ask.warnings.emplace_back("Outside the sandbox");
      ask.exceeds = true;
    }
  } else if (input["replace_all"].is_true()) {
    ask.title = title_of(tool, input) + " (every occurrence)";
  }
  return ask;
}

Object permission_reply(const core::Resolve& resolve, View questions) {
  if (resolve.decision == core::Decision::deny) {
    return {{"behavior", "deny"}, {"message", denial_text(resolve)}};
  }
  // The core keeps allow-always. Claude Code's own suggestions would be written to its settings.
  Object reply{{"behavior", "allow"}};
  if (!questions) return reply;
  Object answers;
  for (std::size_t i = 0; i < resolve.answers.size(); ++i) {
    answers[questions["questions"].at(i)["question"].text()] = resolve.answers[i];
  }
  Object input = questions.object();
  input["answers"] = std::move(answers);
  reply["updatedInput"] = std::move(input);
  return reply;
}

core::TurnEnded end_from(View result, std::string_view error) {
  // `subtype` says success for a model error, and error for a Stop.
  const std::string_view reason = result["terminal_reason"].text();
  if (reason.starts_with("aborted")) return {Outcome::interrupted};
  if (is_one_of(reason, {"max_turns", "budget_exhausted", "prompt_too_long"})) {
    return {Outcome::failed, core::Fault{Cause::budget, message_of(result)}};
  }
  if (result["stop_reason"].text() == "refusal")
    return {Outcome::failed, core::Fault{Cause::refusal, message_of(result)}};
  const bool is_clean = is_one_of(reason, {"completed", "hook_stopped", "stop_hook_prevented"});
  if (is_clean || (!result["is_error"].is_true() && !contains(reason, "error"))) {
    return {Outcome::completed};
  }
  core::Fault fault = fault_from(message_of(result), result["api_error_status"].integer());
  if (error == "authentication_failed") fault.cause = Cause::sign_in;
  if (error == "billing_error" || contains(fault.message, "hit your")) fault.cause = Cause::quota;
  return {Outcome::failed, std::move(fault)};
}

std::int64_t input_tokens_of(View usage) {
  const auto tokens = [&](const char* key) { return usage[key].number().value_or(0); };
  const Json sum = tokens("input_tokens") + tokens("cache_creation_input_tokens") +
                   tokens("cache_read_input_tokens");
  return View(sum).integer().value_or(0);
}

std::optional<std::int64_t> window_in(View result, std::string_view model) {
  View most;
  for (const auto& entry : result["modelUsage"].object()) {
    if (View(entry.value())["inputTokens"].number() >= most["inputTokens"].number())
      most = entry.value();
  }
  return (result["modelUsage"][model] ? result["modelUsage"][model] : most)["contextWindow"]
      .integer();
}

core::Usage usage_from(View result) {
  const View usage = result["usage"];
  // A stream that was cut reports zeros, though it used some.
  if (input_tokens_of(usage) == 0) return {};
  return {.input_tokens = input_tokens_of(usage),
          .cached_input_tokens = usage["cache_read_input_tokens"].integer(),
          .output_tokens = usage["output_tokens"].integer()};
}

std::optional<core::Limit> limit_from(View info) {
  const std::string_view name = info["rateLimitType"].text();
  core::Limit limit{.name = std::string(name), .resets_at = millis_from_seconds(info["resetsAt"])};
  if (const auto share = info["utilization"].number()) limit.used_percent = *share * 100;
  if (info["status"].text() == "rejected") limit.used_percent = 100;
  if (name == "five_hour") limit.window_minutes = 5 * 60;
  if (name.starts_with("seven_day")) limit.window_minutes = 7 * 24 * 60;
  return name.empty() ? std::nullopt : std::optional(limit);
}

core::Retrying retry_from(View frame) {
  const auto status = frame["error_status"].integer();
  const std::string why =
      status ? fmt::format("HTTP {}, {}", *status, frame["error"].text()) : "no connection";
  core::Fault fault = fault_from(fmt::format("The model call failed ({}); retry {} of {}.", why,
                                             frame["attempt"].integer().value_or(0),
                                             frame["max_retries"].integer().value_or(0)),
                                 status);
  if (frame["usage_limit"]) fault.cause = Cause::quota;
  return {std::move(fault)};
}

std::optional<core::Notice> notice_from(View frame) {
  const std::string_view subtype = frame["subtype"].text();
  if (subtype == "compact_boundary") return compacted();
  if (!is_one_of(subtype, {"informational", "notification", "local_command_output",
                           "model_refusal_fallback", "model_refusal_no_fallback"})) {
    return std::nullopt;
  }
  const View text = frame[frame["content"] ? "content" : "text"];
  return text.is_string() ? std::optional(core::Notice{text.string()}) : std::nullopt;
}

bool is_bookkeeping(View frame) {
  const std::string_view type = frame["type"].text();
  if (type != "system") {
    return is_one_of(type, {"", "keep_alive", "tool_progress", "tool_use_summary", "auth_status",
                            "prompt_suggestion", "active_goal"});
  }
  return is_one_of(frame["subtype"].text(),
                   {"status", "session_state_changed", "thinking_tokens", "task_started",
                    "task_progress", "task_updated", "task_notification", "hook_started",
                    "hook_progress", "hook_response", "files_persisted", "control_request_progress",
                    "elicitation_complete", "permission_denied", "vcs_state_changed"});
}

}  // namespace berth::adapters::claude
