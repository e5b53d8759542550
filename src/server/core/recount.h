// What a session takes from its conversation's past: earlier turns, and a title.
#pragma once

#include "core/machine.h"

namespace berth::core {

void on(Machine& self, const Recounted& recounted);
void on(Machine& self, const Titled& titled);

// Takes in the turns from `source.turn` on: some now, and more at each `recount_some`.
void begin_recount(Machine& self, Recounting source, std::vector<PastTurn> turns);
void recount_some(Machine& self);
void past_read_again(Machine& self, Result<std::vector<PastTurn>> turns);
void loan_ended(Machine& self, Result<std::vector<PastTurn>> turns);
void set_title(Machine& self, const std::string& title);
void note_first_message(Machine& self, std::string_view text);
// By now the agent has had its chance to give one.
void title_if_owed(Machine& self);

}  // namespace berth::core
