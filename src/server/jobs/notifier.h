// Runs the `[notify]` command. What is owed is stored with the event that it is about, and stays
// until the command has ended, so a crash may repeat a notification and cannot lose one.
#pragma once

#include <cstdint>
#include <string>

#include "core/session.h"
#include "jobs/jobs.h"
#include "reactor/context.h"

namespace berth::daemon {

// Call it for each event as it is appended.
void owe_notification(Context& context, const core::Session& session, const core::Event& event,
                      const journal::EventRow& row);

// Starts those that are owed. Call it after a commit that worked.
void start_notifications(Context& context, Jobs& jobs);

}  // namespace berth::daemon
