// The shapes of `_berth/`, by which any ACP agent can offer what ACP lacks. docs/agents.md
// describes it.
#pragma once

#include <optional>

#include "adapters/adapter.h"
#include "protocols/acp.h"

namespace berth::adapters::acp {

using protocols::acp::extend;
using protocols::acp::extension_of;

// What the request that opens a session carries in `_meta.berth`.
Object launch_extension(const Launch& launch);
// Adds a message's headers and trace context to the parameters of its prompt.
void extend_prompt(Object& params, const core::Content& content);

// Adds those that the agent declares.
void add_capabilities(core::Capabilities& capabilities, View declared);

// For the notifications that are one report each, whatever else is going on.
std::optional<core::Report> report_from(std::string_view method, View params);

// Of a reply's result, or an error's data.
std::optional<core::Fault> fault_in(View extension);

Object question_reply(const core::Resolve& resolve);

}  // namespace berth::adapters::acp
