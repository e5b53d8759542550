// Tells an agent of turns that its conversation does not have.
#pragma once

#include <string>
#include <vector>

#include "core/past.h"

namespace berth::core {

// The text to put before a message. It is cut to fit, and keeps the first request and the end.
std::string recap_of(const std::vector<PastTurn>& turns);

}  // namespace berth::core
