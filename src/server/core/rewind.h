// Taking turns back. A rewind is an intent, which has no effect until it commits:
//
//   store it -> plan (a job) -> launch on a fork of the conversation -> commit -> restore (a job)
//
// Once it has committed, the files are owed, and nothing else starts until they are restored.
#pragma once

#include "core/job.h"
#include "core/machine.h"

namespace berth::core {

// Whether the session and its agent allow it now.
Result<> check_rewind(const State& state, const Rewind& rewind);
Verdict on(Machine& self, const Rewind& rewind, const std::string& op);

void rewind_planned(Machine& self, const Result<Course>& course);
void commit_rewind(Machine& self, Course course);
void files_restored(Machine& self, const Result<Restored>& restored);

Rewound describe(const Course& course, Restored restored);
// Nothing if the turn stands.
std::optional<Halves> taken_back_of(const std::vector<TakenBack>& all, std::string_view turn);

}  // namespace berth::core
