// When a session's checkpoints are taken: beside its first launch, before a turn's message reaches
// the agent, and after the turn. One that fails costs only a notice.
#pragma once

#include "core/job.h"
#include "core/machine.h"

namespace berth::core {

// How long the first may hold up the reply to a creation, so that an edit right after that is not
// in it.
inline constexpr Millis kFirstCheckpointWait = 500;

// Asks for the turn's first, and tells whether the message has to wait for it.
bool awaits_checkpoint(Machine& self, Turn& turn);
// Returns whether the turn may have changed anything.
bool owe_last_checkpoint(Machine& self, const Turn& turn);
void advance_checkpoints(Machine& self);
void checkpoint_taken(Machine& self, const Result<Checkpointed>& taken);

}  // namespace berth::core
