// Does the jobs that sessions wait for.
#pragma once

#include <stop_token>

#include "core/job.h"
#include "io/paths.h"
#include "jobs/jobs.h"

namespace berth::daemon {

Lane lane_of(core::Job job);

// A job with copies of all that it needs, to be run off the loop.
struct SessionWork {
  Result<core::JobResult> operator()(const std::stop_token& stop) const;

  core::Job job;
  io::Paths paths;
  core::State state;
  Result<api::Setup> setup;
  bool shares_folder = false;                     // With another open session.
  std::vector<int> ports;                         // The blocks of the other open sessions.
  std::function<void(api::events::Notice)> tell;  // Any thread may call it.
};

}  // namespace berth::daemon
