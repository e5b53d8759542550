// How a caller bounds a blocking operation.
#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace berth::client {

// The operation is cut short when any of these happens. The default waits for ever.
struct Until {
  std::stop_token stop;
  std::optional<Millis> deadline;  // On the steady clock.
  std::vector<int> readable;       // Any of these descriptors has input, or has ended.

  // The same, and at most `millis` from now.
  Until within(Millis millis) const;
  bool has_come() const;
};

// What an operation fails with when its Until has come.
Failure cut_short();
bool is_cut_short(const Error& error);

// Blocks until `fd` is ready for one of poll's `events`. The Until wins when both hold.
Result<> wait_for(int fd, short events, const Until& until);

Result<> pause(Millis millis, const Until& until);

}  // namespace berth::client
