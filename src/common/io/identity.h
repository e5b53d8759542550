// Telling a process from a later one that has its pid.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.h"
#include "io/fd.h"

namespace berth::io {

struct Process {
  // Nothing if there is no such process.
  static std::optional<Process> read(pid_t pid);

  // The wall time at which it started, to within a second or so.
  Millis start_time() const;

  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::int64_t started =
      0;  // In clock ticks. With the pid, it names a process until the next boot.
  bool dead = false;
  bool being_killed = false;  // Its memory is gone, though it may still hold files and locks.
};

// Now, on the clock of `Process::started`.
std::int64_t process_clock();

// Its boot and its start time. Empty if there is no such process.
std::string identity_of(int pid);

// The control groups that it is in; empty if that is not known.
std::string cgroup_of(int pid);

// Becomes readable when that very process ends. Empty if it has.
Fd watch_process(int pid, const std::string& identity);

// Whether the process of such a descriptor has ended.
bool has_ended(const Fd& process);

}  // namespace berth::io
