#include "adapters/questions.h"

#include <algorithm>

#include "base/text.h"

namespace berth::adapters {
namespace {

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

}  // namespace berth::adapters
