// Running a command under bubblewrap.
#pragma once

#include "api/types.h"
#include "io/fd.h"
#include "io/process.h"

namespace berth::tools {

// Makes `spawn` run in the sandbox. What it returns must stay open until that has started.
Result<io::Fd> confine(const api::Confinement& sandbox, io::Spawn& spawn);

// Fails unless a command can run in it.
Result<> try_out(const api::Confinement& sandbox, const std::string& cwd);

}  // namespace berth::tools
