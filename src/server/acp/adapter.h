// The Agent Client Protocol, version 1: JSON-RPC over lines, with one prompt in flight.
#pragma once

#include "adapters/adapter.h"

namespace berth::adapters {

Result<std::unique_ptr<Adapter>> make_acp(View saved);

}  // namespace berth::adapters
