// The keeper: it holds one agent's pipes and process tree, so that a turn outlives the daemon.
#pragma once

#include "base/result.h"
#include "keeper/orders.h"

namespace berth::keeper {

// Takes over the process (its signals, children and limits), starts the agent, and serves the
// daemon. Returns once the tree has ended, after a release, SIGTERM or the loss of its files.
Result<> keep(Inheritance inheritance);

}  // namespace berth::keeper
