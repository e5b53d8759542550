#include "adapters/adapter.h"

#include "acp/adapter.h"
#include "claude/adapter.h"
#include "codex/adapter.h"
#include "copilot/adapter.h"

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
