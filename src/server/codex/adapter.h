// `codex app-server`: JSON-RPC over lines, with one thread per process.
#pragma once

#include "adapters/adapter.h"

namespace berth::adapters {

Result<std::unique_ptr<Adapter>> make_codex(View saved);

}  // namespace berth::adapters
