#pragma once

#include "api/results.h"
#include "io/paths.h"

namespace berth::daemon {

// Those of the config, and of the repository that `cwd` is in.
Result<api::RuleList> rules_at(const io::Paths& paths, const std::string& cwd,
                               const io::Environment& environment);

}  // namespace berth::daemon
