#pragma once

#include <string>

#include "io/paths.h"

namespace berth::bridges {

// Serves a session's host tools as an MCP server on stdin and stdout, until the end of stdin.
Result<> serve_mcp(const io::Paths& paths, const std::string& session);

}  // namespace berth::bridges
