#pragma once

#include "git/runner.h"

namespace berth::daemon::git {

// The paths below a folder, without ignored ones. Outside a repository, hidden folders are left
// out.
std::vector<std::string> files_in(const User& user, const std::string& folder);

}  // namespace berth::daemon::git
