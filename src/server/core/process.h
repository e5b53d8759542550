// The course of the agent's process. There is never more than one: the next generation launches
// only after the last is proven gone.
#pragma once

#include "core/machine.h"

namespace berth::core {

void on(Machine& self, const LaunchFailed& failure);
void on(Machine& self, const Ready& ready);
void on(Machine& self, const Background& background);
void on(Machine& self, const Configured& configured);
void on(Machine& self, const Drained&);

void enter_phase(Machine& self, Phase phase);
void launch_process(Machine& self);
void end_process(Machine& self, std::string reason);
void process_timed_out(Machine& self);
void give_up(Machine& self, const LaunchFailed& failure);
// The next turn gets a new process, if that can have the same conversation.
void spend_process(Machine& self);
void tree_is_ending(Machine& self);
std::optional<Millis> parking_time(const Machine& self);
void process_gone(Machine& self, const Gone& gone);

// These answer a probe, and say nothing to a session.
inline void on(Machine&, const Introduced&) {}
inline void on(Machine&, const ModelsListed&) {}
inline void on(Machine&, const ConversationsListed&) {}

}  // namespace berth::core
