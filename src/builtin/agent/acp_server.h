#pragma once

#include "agent/session.h"
#include "rpc/peer.h"

namespace berth::builtin {

// Lays the params of `session/new` or `session/load` over `setup`.
Result<> read_setup(View params, Setup& setup);

// Serves ACP until the peer ends or is closed, and then stops every turn. `defaults` has the home,
// the environment, and the model and effort of new conversations.
void serve_acp(rpc::Peer& peer, const Setup& defaults);

}  // namespace berth::builtin
