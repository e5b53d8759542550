// Folds a page of a session's transcript, without reading all that came before it.
#pragma once

#include <stop_token>

#include "api/methods.h"
#include "journal/journal.h"

namespace berth::daemon {

// Unless a page's only event or entry is larger.
inline constexpr std::size_t kMaxPageBytes = 4 * kMiB;

// Fills `page`, as of its `seq`. It blocks, so it is a job's work.
Result<api::EntryPage> read_entries(journal::Journal& journal, std::int64_t number,
                                    const api::ReadEntries& read, api::EntryPage page,
                                    const std::stop_token& stop);

}  // namespace berth::daemon
