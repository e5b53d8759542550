// What the agent says in a turn, on its way into the journal.
#pragma once

#include "core/machine.h"

namespace berth::core {

void on(Machine& self, const Marked& marked);
void on(Machine& self, const ItemDelta& delta);
void on(Machine& self, const ItemChanged& change);
void on(Machine& self, const AskRaised& raised);
void on(Machine& self, const AskWithdrawn& withdrawn);
void on(Machine& self, const Used& used);
void on(Machine& self, const LimitsChanged& changed);
void on(Machine& self, const Filled& filled);
void on(Machine& self, const Notice& notice);

void note_latest(Machine& self, std::size_t first_event);
// Makes a fault fit for storing, and gives a spent quota its reset time.
Fault complete_fault(const Machine& self, Fault fault);
void frame_too_large(Machine& self);

void script_read(Machine& self, const std::string& ask, const Script& script);

}  // namespace berth::core
