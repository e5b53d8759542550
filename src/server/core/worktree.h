// The course of a session's worktree: made before its first launch and on each restore, and handed
// back once its last process has gone.
#pragma once

#include "core/machine.h"

namespace berth::core {

bool awaits_job(Machine& self);
void worktree_changed(Machine& self, const Result<Worktree>& worktree);
// Has it removed whatever it holds. Returns whether there is one to remove.
bool discard_worktree(Machine& self);

}  // namespace berth::core
