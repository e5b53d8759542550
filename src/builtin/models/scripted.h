// A model that plays a JSON file, whose format is in docs/builtin.md. It keeps no state: its place
// in the script follows from the request's messages, so it survives a resume and a fork.
#pragma once

#include <memory>
#include <string_view>

#include "models/model.h"

namespace berth::models {

inline constexpr std::string_view kScriptedPrefix = "scripted:";

// `choice.model` starts with kScriptedPrefix.
Result<std::unique_ptr<Model>> open_scripted(const Choice& choice);

}  // namespace berth::models
