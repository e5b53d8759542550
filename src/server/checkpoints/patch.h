#pragma once

#include "checkpoints/store.h"

namespace berth::daemon::checkpoints {

// From one set of files to another, whose blobs are in the store, with `prefix` before each path.
// What cannot be in it is named in `omitted`, and costs nothing else.
Result<api::Diff> patch_between(const Place& place, const Store& scratch, const Files& before,
                                const Files& after, const std::string& prefix);

}  // namespace berth::daemon::checkpoints
