#pragma once

#include <string>

#include "base/time.h"

namespace berth {

// ISO 8601 in UTC, as in "2030-01-31T12:00:00.000Z".
std::string date_of(Millis time);

}  // namespace berth
