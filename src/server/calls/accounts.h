// Accounts: named agent homes, and the quota that each was last seen with.
#pragma once

#include <string>
#include <vector>

#include "core/state.h"
#include "reactor/context.h"

namespace berth::daemon {

// What stands for "no account" where one has to be named.
inline constexpr std::string_view kDefaultAccount = "default";

// Adds to the open transaction.
void note_limits(Context& context, const core::Settings& settings,
                 const std::vector<core::Limit>& limits);

}  // namespace berth::daemon
