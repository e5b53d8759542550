// The course of an intent. It is the one operation behind a relaunch, a switch of account, a change
// of model, folder or setup, a rewind, a loan and the reopening of a crashed agent:
//
//   store it -> end the old process -> its job -> launch -> check -> commit, or roll back
#pragma once

#include "core/job.h"
#include "core/machine.h"

namespace berth::core {

Verdict on(Machine& self, const Update& update, const std::string& op);
Verdict on(Machine& self, const Relaunch& relaunch, const std::string& op);
Verdict on(Machine& self, const Restore& restore, const std::string& op);
Verdict on(Machine& self, const ChangeSetup& change, const std::string& op);
Verdict on(Machine& self, const Lend& lend, const std::string& op);
Verdict on(Machine& self, const Reclaim&, const std::string& op);

Result<> check_intent(const Machine& self, const Intent& intent, bool when_idle);
void intend(Machine& self, Intent intent);
void advance_intent(Machine& self);
void intent_prepared(Machine& self, const Result<JobResult>& result);
void intent_launched(Machine& self);
void intent_failed(Machine& self, Error error);
// The callers get the session from `settle`.
void commit_intent(Machine& self);
void drop_intent(Machine& self, Error error);

}  // namespace berth::core
