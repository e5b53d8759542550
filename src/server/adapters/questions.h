// The forms in which agents ask questions.
#pragma once

#include "core/agent.h"

namespace berth::adapters {

// `[{question, header, multiSelect, options: [{label, description}]}]`.
std::vector<core::Question> questions_from(View questions);

// An elicitation's form, as MCP and ACP define it: a question for each property of `schema`, or an
// approval if it has none.
core::AskRaised form_ask(std::string key, std::string_view message, View schema);
Object form_reply(const core::Resolve& resolve, View schema);

// The labels in an answer to a question that takes several: a comma-separated list.
std::vector<std::string> split_choices(std::string_view answer);

}  // namespace berth::adapters
