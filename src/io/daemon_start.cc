#include "io/daemon_start.h"

#include "io/process.h"
#include "io/system.h"

namespace berth::io {

Result<> start_daemon(const Paths& paths, int stderr_fd) {
  BERTH_TRY(spawn({
      .argv = {sibling_program("berthd"), "--state", paths.state, "--config", paths.config},
      .fds = {-1, -1, stderr_fd},
      .new_session = true,
      .detached = true,
  }));
  return {};
}

}  // namespace berth::io
