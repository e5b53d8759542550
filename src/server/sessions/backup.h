// A backup has no secret: no environment, option or header, and no frame that was meant for an
// agent.
#pragma once

#include <set>
#include <string>

#include "io/process.h"
#include "journal/journal.h"

namespace berth::daemon {

// Copies one moment of the journal into the empty file at `path`. No secret is ever written there.
// Gives the sessions of which some events could not be read.
Result<std::set<std::int64_t>> copy_without_secrets(const std::string& journal,
                                                    const std::string& path);

// Gives each session of a backup its setup from the journal that is `present`, or else `env`.
Result<> complete_setups(journal::Journal& backup, journal::Journal* present,
                         const io::Environment& env);

}  // namespace berth::daemon
