#pragma once

#include "checkpoints/course.h"
#include "checkpoints/store.h"

namespace berth::daemon::checkpoints {

struct Present {
  std::string commit;
  Course course;
};

Result<std::string> latest_commit(const Place& place);

// The folder as it is now, written to a scratch store. If it has gone, the latest checkpoint.
Result<Present> present_of(const Place& place, const Store& scratch);

}  // namespace berth::daemon::checkpoints
