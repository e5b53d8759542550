// The one way in which clients and keepers start the daemon.
#pragma once

#include "base/result.h"
#include "io/paths.h"

namespace berth::io {

// Starts the berthd that `paths` names: detached, in its own Unix session, and with an
// empty environment, so that it inherits neither secrets nor a keeper's marker.
//
// It does not wait. The daemon closes `stderr_fd` once it listens, or writes to it why it cannot
// start. One that finds another daemon answering exits without a word. `wrapper` goes before its
// command.
Result<> start_daemon(const Paths& paths, int stderr_fd = -1,
                      std::vector<std::string> wrapper = {});

}  // namespace berth::io
