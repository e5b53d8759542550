// GitHub Copilot's SDK protocol, version 3: JSON-RPC behind Content-Length headers, in which most
// of what the agent has to say is a `session.event`.
#pragma once

#include "adapters/adapter.h"

namespace berth::adapters {

Result<std::unique_ptr<Adapter>> make_copilot(View saved);

}  // namespace berth::adapters
