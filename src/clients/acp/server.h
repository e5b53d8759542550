#pragma once

#include <string>

#include "base/json.h"
#include "io/paths.h"

namespace berth::bridges::acp {

// Is an ACP agent on stdin and stdout, until the end of stdin. `settings` are parameters of
// session/create: the agent, and any others that new sessions get.
Result<> serve(const io::Paths& paths, Object settings);

}  // namespace berth::bridges::acp
