// The records of a Codex rollout, as turns. codex.cc finds the rollouts.
#pragma once

#include <string>

#include "homes/turns.h"

namespace berth::homes::codex {

// What the user said, if the record is a message.
std::optional<std::string> message_in(View record);

// `has_items` is false for a rollout of an older Codex, in which only the model's own calls show
// what tools ran.
void add_record(Turns& turns, View record, bool has_items);

}  // namespace berth::homes::codex
