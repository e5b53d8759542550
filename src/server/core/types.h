// The core speaks in the API's values, and adds its own to them.
#pragma once

#include "api/types.h"

namespace berth::core {

using namespace api;

}  // namespace berth::core
