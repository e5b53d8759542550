// The core speaks in the API's types, and adds its own to them.
#pragma once

#include "api/methods.h"

namespace berth::core {

using namespace api;

}  // namespace berth::core
