// Runs the `[notify]` command. What is owed is stored with the event that it is about, and stays
// until the command has worked, or failed too often, so a crash may repeat a notification and
// cannot lose one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/session.h"
#include "jobs/jobs.h"
#include "reactor/context.h"

namespace berth::daemon {

// Call it for each event as it is appended.
void owe_notification(Context& context, const core::Session& session, const core::Event& event,
                      const journal::EventRow& row);

// Drops what is owed for a session: on that occasion, or on any.
void forget_notifications(Context& context, std::int64_t number, std::string_view occasion = {});

// Runs what is owed, and tries again what fails.
class Notifier {
 public:
  Notifier(Context& context, Jobs& jobs) : context_(context), jobs_(jobs) {}

  // Call it after a commit that worked.
  void tend();
  std::optional<Millis> deadline() const { return due_; }

 private:
  struct Retry {
    std::size_t failures = 0;
    Millis due = 0;
  };

  void start(const std::string& key);
  void ended(const std::string& key, const Result<>& ran);

  Context& context_;
  Jobs& jobs_;
  std::map<std::string, Retry> retries_;  // A new daemon begins them anew.
  std::optional<Millis> due_;
};

}  // namespace berth::daemon
