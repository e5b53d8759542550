#pragma once

#include <map>
#include <vector>

#include "core/state.h"

namespace berth::daemon {

// For each session, by its number: the others whose turns have changed one of the same files.
std::map<std::int64_t, std::vector<api::Overlap>> overlaps_among(
    const std::vector<const core::State*>& states);

}  // namespace berth::daemon
