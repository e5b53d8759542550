// Putting a backup in the journal's place.
//
// The backup is checked and copied first. One rename then makes the copy the *restored* journal:
// before it nothing has changed, and after it whoever holds the daemon's lock moves the files.
#pragma once

#include <string>

#include "io/paths.h"

namespace berth::daemon {

// Stops the daemon. Gives the path of the journal that was replaced, or nothing if there was none.
Result<std::string> restore(const io::Paths& paths, const std::string& backup);

// With the daemon's lock, before the journal is opened. It is safe to repeat.
Result<std::string> finish_restore(const io::Paths& paths);

}  // namespace berth::daemon
