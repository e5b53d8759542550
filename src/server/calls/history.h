// Questions to all of history. Each reads the journal on a connection of its own, as a chore.
#pragma once

#include <stop_token>
#include <string>

#include "api/methods.h"
#include "io/paths.h"
#include "journal/journal.h"

namespace berth::daemon::history {

// `number` 0 is every session.
Result<api::HitList> search(const io::Paths& paths, journal::Journal& journal, std::int64_t number,
                            const api::Search& search, const std::stop_token& stop);
Result<api::UsageList> usage(journal::Journal& journal, const api::ListUsage& wanted,
                             const std::stop_token& stop);

// The changes that the agent reported making, one after another, as a diff.
Result<std::string> edits(journal::Journal& journal, std::int64_t number,
                          const std::stop_token& stop);

// The copy has the built-in agent's conversations too.
Result<api::Backup> back_up(const io::Paths& paths, const std::string& path);

}  // namespace berth::daemon::history
