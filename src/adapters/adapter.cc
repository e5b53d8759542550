#include "adapters/adapter.h"

#include "adapters/acp.h"
#include "adapters/claude.h"
#include "adapters/codex.h"
#include "adapters/copilot.h"

namespace berth::adapters {

rpc::Framing framing_of(Protocol protocol) {
  return protocol == Protocol::copilot ? rpc::Framing::headers : rpc::Framing::lines;
}

Result<std::unique_ptr<Adapter>> make_adapter(Protocol protocol, View saved) {
  switch (protocol) {
    case Protocol::acp: return make_acp(saved);
    case Protocol::codex: return make_codex(saved);
    case Protocol::claude: return make_claude(saved);
    case Protocol::copilot: return make_copilot(saved);
  }
  return fail(ErrorKind::internal, "no adapter for this protocol");
}

}  // namespace berth::adapters
