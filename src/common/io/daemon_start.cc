#include "io/daemon_start.h"

#include "io/process.h"
#include "io/system.h"

namespace berth::io {

Result<> start_daemon(const Paths& paths, int stderr_fd, std::vector<std::string> wrapper) {
  const std::string program = paths.daemon.empty() ? sibling_program("berthd") : paths.daemon;
  wrapper.insert(wrapper.end(), {program, "--state", paths.state, "--config", paths.config});
  BERTH_TRY(spawn({
      .argv = std::move(wrapper),
      .fds = {-1, -1, stderr_fd},
      .new_session = true,
      .detached = true,
  }));
  return {};
}

}  // namespace berth::io
