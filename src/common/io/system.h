// What a process can learn from the machine: time, randomness, and where it is.
#pragma once

#include <string>

#include "base/result.h"
#include "base/time.h"

namespace berth::io {

Time now();

// A version 4 UUID.
std::string random_uuid();

// The path of another of berth's programs, which lies beside the running one. After an upgrade it
// is the new one.
std::string sibling_program(const std::string& name);

// Relative paths start from the working directory. Symbolic links are left alone. Once that
// folder has been deleted they start from "FOLDER (deleted)", and so lead to nothing that exists.
std::string absolute_path(const std::string& path);

// not_found for a relative path while the working directory is deleted. Check a path that is to be
// created.
Result<> check_reachable(const std::string& path);

}  // namespace berth::io
