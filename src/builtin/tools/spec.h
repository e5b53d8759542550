// What every tool of this folder is written with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/tool.h"

namespace berth::tools {

struct Parameter {
  std::string_view name;
  std::string_view type;
  std::string description;
  bool required = false;
  Object rules;  // More of JSON Schema's keywords.
};

// Its schema allows no other arguments.
inline models::ToolSpec make_spec(std::string name, std::string description,
                                  const std::vector<Parameter>& parameters) {
  Object properties;
  Array required;
  for (const Parameter& parameter : parameters) {
    Object property{{"type", parameter.type}, {"description", parameter.description}};
    merge(property, parameter.rules);
    properties[parameter.name] = std::move(property);
    if (parameter.required) required.emplace_back(parameter.name);
  }
  Object schema{{"type", "object"}, {"properties", properties}, {"additionalProperties", false}};
  if (!required.empty()) schema["required"] = std::move(required);
  return {std::move(name), std::move(description), std::move(schema)};
}

inline Outcome failure(const Error& error) { return {.text = error.message, .failed = true}; }

inline Outcome outcome_of(Result<std::string> text) {
  return text ? Outcome{.text = std::move(*text)} : failure(text.error());
}

}  // namespace berth::tools
