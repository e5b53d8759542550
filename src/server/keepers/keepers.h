// Starting a keeper, finding it again, and clearing up after one that is gone.
#pragma once

#include <string>
#include <vector>

#include "keeper/orders.h"

namespace berth::keeper {

// Starts a keeper, which starts the agent. On return the keeper's lock is held and `connect` works.
// An agent that cannot be started shows up as an Exit. conflict if that keeper exists.
Result<> launch(const io::Paths& paths, const std::string& name, const Agent& agent);

// The `what` of a keeper that is gone without having run.
inline constexpr const char* kUnstarted = "start";

// A non-blocking socket to the keeper. not_found only if it is gone, which only a free lock proves;
// any other failure is worth another try.
Result<io::Fd> connect(const io::Paths& paths, const std::string& name);

// Kills every process that carries this keeper's marker, and all below them, the keeper included.
// It waits only a moment, for those already dying. Returns true, and removes the keeper's files,
// once none is left.
bool sweep(const io::Paths& paths, const std::string& name);

// Now, on the clock of process starts.
std::int64_t clock();
// See Tree::has_work.
bool has_work(const io::Paths& paths, const std::string& name, std::int64_t since,
              bool orphans_only);

// The names of the keepers that have files, dead or alive.
std::vector<std::string> list(const io::Paths& paths);

}  // namespace berth::keeper
