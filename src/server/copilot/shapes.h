// Copilot's data shapes, to and from the core's. copilot.cc has the conversation that uses them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "adapters/adapter.h"

namespace berth::adapters::copilot {

inline constexpr std::string_view kExitPlanMode = "exitPlanMode.request";

// The parameters of session.create or session.resume, short of the session's id.
Object session_params(const Launch& launch);
// What keeps its own terminal UI on the session's model provider.
std::map<std::string, std::string> variables_for_ui(const Launch& launch);
// Those of session.send, likewise.
Object sandbox_config(api::Confinement sandbox);
Object send_params(const core::Content& content);

core::CommandsListed commands_from(View listed);
// What a command that needs no model has to say.
core::ItemChanged answer_of(View invoked);
// What an event says about an item, if anything. Deltas apart.
std::optional<core::ItemChanged> item_from(std::string_view type, View data);

// `item` gets what the request adds to the tool's item, such as a diff.
core::AskRaised ask_from(View data, core::ItemChanged& item);
Object permission_result(const core::Resolve& resolve);

// A request of Copilot's that waits for a person. Nothing if the method is not one.
std::optional<core::AskRaised> ask_from(std::string key, std::string_view method, View params);
Object reply_to(std::string_view method, View params, const core::Resolve& resolve);

// What an event has to tell a person, if anything.
std::optional<core::Notice> notice_from(std::string_view type, View data);
core::Fault failed_call_from(View data);
core::Fault fault_of(View data);
core::Usage usage_from(View data);
std::vector<core::Limit> limits_from(View data);

// Whether an event holds nothing for the journal. That covers every copy of the system prompt.
bool is_bookkeeping(View event);

Array describe(const std::vector<core::Tool>& tools);

// Whether a session that relays is told of an event. The traces of model calls are in no schema,
// and each hold the whole prompt.
bool is_relayed(std::string_view type);

}  // namespace berth::adapters::copilot
