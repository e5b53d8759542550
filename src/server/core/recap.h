// Tells an agent of turns that its conversation does not have.
#pragma once

#include <string>
#include <vector>

#include "core/past.h"

namespace berth::core {

struct Recap {
  std::string text;      // To put before a message.
  std::string left_out;  // A sentence.
};

// It is cut to fit, and keeps the first request and the end.
Recap recap_of(const std::vector<PastTurn>& turns);

}  // namespace berth::core
