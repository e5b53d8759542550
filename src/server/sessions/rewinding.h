// The slow parts of a rewind. All of it blocks.
#pragma once

#include "core/job.h"
#include "journal/journal.h"
#include "sessions/checkpointing.h"

namespace berth::daemon {

// What it would do now.
Result<api::Rewound> preview_rewind(journal::Journal& journal, const Places& places,
                                    const core::State& state, const api::Rewind& rewind);

// An error if it must not be done. It notes how the folder is, for `restore_files`.
Result<core::Course> plan_rewind(journal::Journal& journal, const Places& places,
                                 const core::State& state, const api::Rewind& rewind);

Result<api::Restored> restore_files(const Places& places, const core::Course& course);

// Those that the session has had, and that no other holds.
Result<std::set<std::string>> conversations_of(journal::Journal& journal, const core::State& state);

}  // namespace berth::daemon
