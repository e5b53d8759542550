#include "adapters/adapter.h"

#include "adapters/acp.h"
#include "adapters/codex.h"

namespace berth::adapters {

Result<std::unique_ptr<Adapter>> make_adapter(Protocol protocol, View saved) {
  switch (protocol) {
    case Protocol::acp: return make_acp(saved);
    case Protocol::codex: return make_codex(saved);
  }
  return fail(ErrorKind::internal, "no adapter for this protocol");
}

}  // namespace berth::adapters
