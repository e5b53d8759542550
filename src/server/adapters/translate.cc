#include "adapters/translate.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <initializer_list>

#include "base/diff.h"
#include "base/text.h"

namespace berth::adapters {
namespace {

using core::Cause;

constexpr std::size_t kMaxRecentIds = 32;

bool mentions(std::string_view message, std::initializer_list<std::string_view> phrases) {
  const std::string lower = to_lower(message);
  return std::ranges::any_of(phrases, [&](auto phrase) { return contains(lower, phrase); });
}

Cause cause_of(std::string_view message, std::int64_t status) {
  if (status == 401 || status == 403) return Cause::sign_in;
  if (status == 402 ||
      mentions(message, {"usage limit", "usage_limit", "quota", "credit balance"})) {
    return Cause::quota;
  }
  if (status == 429 || mentions(message, {"rate limit", "rate_limit", "too many requests"})) {
    return Cause::rate_limit;
  }
  if (mentions(message, {"api key", "api_key", "api-key", "unauthorized", "authenticat",
                         "not logged in", "not signed in", "/login"})) {
    return Cause::sign_in;
  }
  const bool is_unreachable = mentions(
      message, {"network", "connection", "unable to connect", "cannot connect", "disconnected",
                "timed out", "fetch failed", "socket", "econn", "enotfound", "terminated"});
  // Some agents make up a 500 for what never got an answer.
  return is_unreachable && (status < 400 || status == 500) ? Cause::network : Cause::model;
}

// The choices of a property, each with the value that it stands for.
std::vector<std::pair<core::Choice, Json>> choices_of(View property) {
  if (property["type"].text() == "boolean") return {{{"yes"}, true}, {{"no"}, false}};
  const View values = property["items"] ? property["items"] : property;
  std::vector<std::pair<core::Choice, Json>> choices;
  for (const View value : values["enum"].items()) {
    choices.emplace_back(core::Choice{value.string()}, value.json());
  }
  for (const View option : (values["oneOf"] ? values["oneOf"] : values["anyOf"]).items()) {
    const View label = option["title"] ? option["title"] : option["const"];
    choices.emplace_back(core::Choice{label.string(), option["description"].string()},
                         option["const"].json());
  }
  return choices;
}

Json value_of(std::string_view answer, View property) {
  for (const auto& [choice, value] : choices_of(property)) {
    if (to_lower(choice.label) == to_lower(answer)) return value;
  }
  const std::string_view type = property["type"].text();
  if (type == "number" || type == "integer" || type == "boolean") {
    if (auto parsed = parse_json(answer); parsed && parsed->is_primitive()) return *parsed;
  }
  return Json(answer);
}

}  // namespace

core::Fault fault_from(std::string message, std::optional<std::int64_t> http_status) {
  const Cause cause = cause_of(message, http_status.value_or(0));
  return {.cause = cause, .message = std::move(message)};
}

core::LaunchFailed launch_failure(std::string_view message, ErrorKind kind) {
  core::Fault fault = fault_from(std::string(message));
  if (fault.cause == Cause::model) fault.cause = Cause::launch;
  return {.fault = std::move(fault), .kind = kind};
}

core::LaunchFailed resume_failure(std::string_view conversation, std::string_view message) {
  core::LaunchFailed failure = launch_failure(message);
  // Any other error may pass, and is no reason to give a conversation up.
  failure.no_conversation =
      mentions(message, {"not found", "no rollout", "no conversation", "no previous", "no such",
                         "invalid session", "unknown session", "cannot resume any"});
  failure.fault.message = fmt::format(
      "cannot resume conversation {}: {}; check the agent's home, or create a new session",
      conversation, message);
  return failure;
}

core::LaunchFailed signed_out(std::string_view agent) {
  return {{Cause::sign_in, fmt::format("{} is not signed in", agent)}};
}

void add_sign_in(core::Fault& fault, std::string_view command) {
  if (fault.cause != Cause::sign_in || command.empty()) return;
  if (fault.message.ends_with('.')) fault.message.pop_back();
  fault.message += fmt::format("; to sign in, run `{}`", command);
}

std::string denial_text(const core::Resolve& resolve) {
  return resolve.reason.empty() ? "The user denied this." : resolve.reason;
}

Object servers_by_name(const std::vector<McpServer>& servers) {
  Object all;
  for (const McpServer& server : servers) {
    all[server.name] = Object{
        {"command", server.command}, {"args", encode(server.args)}, {"env", encode(server.env)}};
  }
  return all;
}

std::vector<core::Model> models_from(View entries, std::string_view id_key,
                                     std::string_view name_key) {
  std::vector<core::Model> models;
  for (const View entry : entries.items()) {
    models.push_back(
        {entry[id_key].string(), entry[name_key].string(), entry["description"].string()});
  }
  return models;
}

std::vector<core::Question> questions_from(View questions) {
  std::vector<core::Question> all;
  for (const View question : questions.items()) {
    all.push_back({.text = question["question"].string(),
                   .header = question["header"].string(),
                   .multiple = question["multiSelect"].is_true(),
                   .secret = question["isSecret"].is_true()});
    for (const View option : question["options"].items()) {
      all.back().choices.push_back({option["label"].string(), option["description"].string()});
    }
  }
  return all;
}

std::optional<Millis> millis_from_date(std::string_view date) {
  const auto part = [&](std::size_t at, std::size_t size) {
    return static_cast<int>(at < date.size() ? to_integer(date.substr(at, size)).value_or(0) : 0);
  };
  const std::chrono::year_month_day day = std::chrono::year(part(0, 4)) / part(5, 2) / part(8, 2);
  if (!day.ok()) return std::nullopt;
  const Millis days = std::chrono::sys_days(day).time_since_epoch().count();
  return ((((days * 24) + part(11, 2)) * 60 + part(14, 2)) * 60 + part(17, 2)) * 1000;
}

std::optional<Millis> millis_from_seconds(View seconds) {
  constexpr double kFarFuture = 1e11;
  const double number = seconds.number().value_or(0);
  if (number <= 0 || number > kFarFuture) return std::nullopt;
  return static_cast<Millis>(number * 1000);
}

core::Usage advance_total(core::Usage& total, const core::Usage& latest) {
  core::Usage used;
  boost::mp11::mp_for_each<codec::Members<core::Usage>>([&](auto member) {
    const auto& figure = latest.*member.pointer;
    if (!figure || *figure < 0) return;
    used.*member.pointer = *figure - std::exchange(total.*member.pointer, figure).value_or(0);
  });
  return used;
}

std::string attachment_text(const core::Attachment& attachment) {
  if (attachment.type == core::AttachmentType::file) return "Attached file: " + attachment.path;
  return fmt::format("Attachment {}:\n{}",
                     attachment.name.empty() ? attachment.media_type : attachment.name,
                     from_base64(attachment.data).value_or(""));
}

std::string content_text(View blocks) {
  if (blocks.is_string()) return blocks.string();
  std::string text;
  for (const View block : blocks.items()) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    text += block["text"].is_string() ? block["text"].string()
                                      : fmt::format("[{}]", block["type"].text());
  }
  return text;
}

Object change_between(std::string_view path, std::string_view before, std::string_view after) {
  return {{"path", path}, {"diff", unified_diff(before, after)}};
}

core::ItemChanged plan_item(View entries, std::string_view text_key) {
  Array steps;
  for (const View entry : entries.items()) {
    std::string_view status = entry["status"].text();
    if (status == "inProgress") status = "in_progress";
    if (status != "in_progress" && status != "completed") status = "pending";
    steps.push_back(Object{{"text", entry[text_key].text()}, {"status", status}});
  }
  return {.key = "berth:plan",
          .kind = core::ItemKind::plan,
          .fields = {{"steps", std::move(steps)}},
          .status = core::ItemStatus::completed};
}

core::ItemChanged other_item(std::string_view name, View raw) {
  return {.key = "berth:other",
          .kind = core::ItemKind::other,
          .fields = {{"name", name}, {"raw", raw.json()}},
          .status = core::ItemStatus::completed};
}

core::AskRaised form_ask(std::string key, std::string_view message, View schema) {
  core::AskRaised ask{.key = std::move(key), .title = std::string(message)};
  const Object& properties = schema["properties"].object();
  for (const auto& member : properties) {
    const View property = member.value();
    const std::string name =
        property["title"] ? property["title"].string() : std::string(member.key());
    core::Question question{
        .text = property["description"].string(),
        .header = name,
        .multiple = property["type"].text() == "array",
        .secret = property["format"].text() == "password" || property["writeOnly"].is_true()};
    if (question.text.empty()) question.text = properties.size() == 1 ? message : name;
    for (auto& choice : choices_of(property)) question.choices.push_back(std::move(choice.first));
    ask.questions.push_back(std::move(question));
  }
  if (properties.empty()) {
    ask.fields["input"] = message;
  } else {
    ask.kind = core::AskKind::question;
  }
  return ask;
}

Object form_reply(const core::Resolve& resolve, View schema) {
  if (resolve.decision == core::Decision::deny) {
    return {{"action", resolve.cancelled ? "cancel" : "decline"}};
  }
  Object content;
  auto answer = resolve.answers.begin();
  for (const auto& member : schema["properties"].object()) {
    if (answer == resolve.answers.end()) break;
    const View property = member.value();
    if (property["type"].text() == "array") {
      Array& values = content[member.key()].emplace_array();
      for (const std::string& one : split_choices(*answer))
        values.push_back(value_of(one, property));
    } else if (!answer->empty()) {
      content[member.key()] = value_of(*answer, property);
    }
    ++answer;
  }
  return {{"action", "accept"}, {"content", std::move(content)}};
}

std::vector<std::string> split_choices(std::string_view answer) {
  std::vector<std::string> labels;
  while (!answer.empty()) {
    const std::string_view label = answer.substr(0, answer.find(','));
    if (!trim(label).empty()) labels.emplace_back(trim(label));
    answer.remove_prefix(std::min(label.size() + 1, answer.size()));
  }
  return labels;
}

void Recent::add(std::string_view id) {
  if (id.empty() || has(id)) return;
  if (ids.size() == kMaxRecentIds) ids.erase(ids.begin());
  ids.emplace_back(id);
}

void Recent::remove(std::string_view id) { std::erase(ids, id); }

bool Recent::has(std::string_view id) const { return std::ranges::find(ids, id) != ids.end(); }

}  // namespace berth::adapters
