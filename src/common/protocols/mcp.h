// Host tools in the shapes of MCP, for the agents that get them from a server.
#pragma once

#include <string_view>
#include <vector>

#include "core/host.h"

namespace berth::adapters::mcp {

inline constexpr std::string_view kServer = "host";

// As tools/list has them.
Array describe(const std::vector<core::Tool>& tools);

// The response to any request but tools/call.
Object respond(View request, const std::vector<core::Tool>& tools);

// The result of tools/call.
Object result(std::string_view text, bool failed);

}  // namespace berth::adapters::mcp
