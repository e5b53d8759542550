// What `launch` hands down to a keeper. It travels in inherited descriptors: the lock and the
// socket so that they are never free in between, and the rest because argv is public.
#pragma once

#include <string>

#include "base/result.h"
#include "io/fd.h"
#include "io/paths.h"
#include "keepers/link.h"

namespace berth::keeper {

struct Inheritance {
  io::Paths paths;
  std::string name;
  Agent agent;
  io::Fd lock;
  io::Fd listener;
};

// The keeper's half of `launch`.
Result<Inheritance> inherit(const std::string& state, const std::string& name);

}  // namespace berth::keeper
