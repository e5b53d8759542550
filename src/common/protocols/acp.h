// ACP from the agent's side, for the two programs that are one: berth-agent and `berth acp`.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "adapters/adapter.h"

namespace berth::adapters::acp {

inline constexpr int kAuthRequired = -32000;

// The result of initialize. `methods` are its optional ones on sessions.
Object describe_agent(std::string_view name, std::initializer_list<std::string_view> methods);

Result<std::vector<McpServer>> servers_from(View list);

Object select_option(std::string_view id, std::string_view category, std::string_view name,
                     std::string_view current, const std::vector<core::Model>& values);
// `configOptions`, and the modes in their older form too. What has no current value is left out.
Object settings_reply(std::string_view mode, const std::vector<core::Model>& modes,
                      std::string_view model, const std::vector<core::Model>& models);

// From `[{text, status}]`.
Object plan_update(View steps);

// Each option's id is its kind.
Array permission_options();
// Empty if none was.
std::string_view chosen_option(View reply);

// The parameters of elicitation/create, without the session.
Object form_for(std::span<const core::Question> questions);
View form_answer(View reply, std::size_t index);

// These two are whole responses.
Object error_reply(const Json& id, const Error& error);
Object prompt_reply(const Json& id, core::Outcome outcome, const std::optional<core::Fault>& fault,
                    const core::Usage& usage);

}  // namespace berth::adapters::acp
