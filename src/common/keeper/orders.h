// What the daemon hands down to a new keeper, and what it learns at the agent's end. The orders
// travel in inherited descriptors: the lock and the socket so that they are never free in between,
// and the rest because argv is public.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "io/fd.h"
#include "io/paths.h"
#include "io/process.h"

namespace berth::keeper {

// The variable that a keeper, its agent and all their descendants carry. Its value is the keeper's
// name, "<session id>.<generation>".
inline constexpr const char* kMarker = "BERTH_KEEPER";
// In the environment of the notify command, which the daemon runs for the user and for no agent.
inline constexpr const char* kNotifyMarker = "BERTH_NOTIFY";

struct Agent {
  std::vector<std::string> argv;  // argv[0] is the program's path.
  io::Environment environment;
  std::string cwd;
  io::Traits traits;
};

// Comes after the last byte of output, once the whole process tree has ended.
struct Exit {
  std::optional<int> code;
  std::optional<int> signal;
  bool requested = false;   // The agent was still running when end_tree came.
  std::string stderr_tail;  // Or why the agent could not be started.
};

// The daemon's half. `lock` is that of the keeper's folder.
Result<> start_keeper(const io::Paths& paths, const std::string& name, const Agent& agent,
                      const io::Fd& lock);

struct Inheritance {
  io::Paths paths;
  std::string name;
  Agent agent;
  io::Fd lock;
  io::Fd listener;
};

// The keeper's half.
Result<Inheritance> inherit(const std::string& state, const std::string& name);

}  // namespace berth::keeper
