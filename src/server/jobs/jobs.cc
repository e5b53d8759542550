#include "jobs/jobs.h"

#include <algorithm>

namespace berth::daemon {
namespace {

std::ptrdiff_t max_jobs_in(Lane lane) {
  switch (lane) {
    // git does not always take well to two at once in one repository.
    case Lane::worktree: return 1;
    case Lane::probe: return 32;
    case Lane::read:
    case Lane::notification:
    case Lane::conversation: break;
  }
  return 16;
}

}  // namespace

// All are asked before any is waited for.
Jobs::~Jobs() {
  for (Running& job : running_) job.thread.request_stop();
}

bool Jobs::is_full(Lane lane) const {
  return std::ranges::count(running_, lane, &Running::lane) >= max_jobs_in(lane);
}

bool Jobs::has(std::string_view key) const {
  return std::ranges::count(running_, key, &Running::key) > 0;
}

void Jobs::finish() {
  std::vector<io::Callback> ended;
  running_.remove_if([&](Running& job) {
    if (!job.thread.has_ended()) return false;
    ended.push_back(std::move(job.done));
    return true;
  });
  for (const io::Callback& done : ended) done();
}

}  // namespace berth::daemon
