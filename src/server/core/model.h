// What a session knows of its model: which one it is, whether it answers, and why it refuses.
#pragma once

#include "core/machine.h"

namespace berth::core {

// A turn that has waited this long for its model, with no word from the agent, shows a stall.
inline constexpr Millis kMaxQuiet = 60'000;

void on(Machine& self, const ModelChanged& changed);
void on(Machine& self, const Retrying& retrying);

// Ends the stall if the report shows that the model has answered. Comes before the report is taken.
void note_progress(Machine& self, const Report& report);
void watch_for_silence(Machine& self);
std::optional<Millis> silence_deadline(const Machine& self);

// Names the way on, where the conversation's history may be what the model refuses.
void add_way_on(const Machine& self, Fault& fault);

}  // namespace berth::core
