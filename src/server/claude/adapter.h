// Claude Code's stream-json: typed frames over lines, with control requests in both directions.
#pragma once

#include "adapters/adapter.h"

namespace berth::adapters {

Result<std::unique_ptr<Adapter>> make_claude(View saved);

}  // namespace berth::adapters
