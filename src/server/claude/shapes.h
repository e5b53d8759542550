// Claude Code's data shapes, to and from the core's. claude.cc has the conversation that uses them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/adapter.h"

namespace berth::adapters::claude {

// Nothing in them is secret. `conversation` is the id to resume, or the one to give a new one.
std::vector<std::string> arguments_for(const Launch& launch, const std::string& conversation);
Array content_of(const core::Content& content);

std::vector<core::Model> models_from(View initialized);
core::CommandsListed commands_from(View listed);
bool is_signed_out(View account);

// A call of a tool, from a tool_use block or a permission request.
core::ItemChanged call_item(std::string_view id, std::string_view name, View input);
// `details` is the frame's tool_use_result.
void add_result(core::ItemChanged& call, View block, View details);

core::AskRaised ask_from(std::string key, View request);
// `questions` is the tool's input if it asked some, and otherwise null.
Object permission_reply(const core::Resolve& resolve, View questions);

// `error` is the code on the message that reported a model error, if there was one.
core::TurnEnded end_from(View result, std::string_view error);
core::Usage usage_from(View result);
// Of one call of the model, with the cached ones.
std::int64_t input_tokens_of(View usage);
// Of the model that did most of the work so far, unless `result` has `model`.
std::optional<std::int64_t> window_in(View result, std::string_view model);
std::optional<core::Limit> limit_from(View info);

core::Retrying retry_from(View frame);
// What a `system` frame has to tell a person, if anything.
std::optional<core::Notice> notice_from(View frame);
// Whether a frame is of a known type that holds nothing for the journal.
bool is_bookkeeping(View frame);

}  // namespace berth::adapters::claude
