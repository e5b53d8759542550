// What clients say to the agent: messages on their way into the queue, and answers.
#pragma once

#include "core/machine.h"

namespace berth::core {

Verdict on(Machine& self, const Send& send, const std::string&);
Verdict on(Machine& self, const Edit& edit, const std::string&);
Verdict on(Machine& self, const Withdraw& withdraw, const std::string&);
Verdict on(Machine& self, const Cancel& cancel, const std::string& op);
Verdict on(Machine& self, const ResumeQueue&, const std::string&);
Verdict on(Machine& self, const RemoveGrant& remove, const std::string&);
Verdict on(Machine& self, const Answer& answer, const std::string&);

Result<> check_mode(const Machine& self, const std::string& mode);

}  // namespace berth::core
