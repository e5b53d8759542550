#include "io/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace berth::io {

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno_failure("make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<StandardPipes> make_standard_pipes() {
  StandardPipes pipes;
  for (Pipe* pipe : {&pipes.input, &pipes.output, &pipes.errors}) {
    BERTH_TRY(make_pipe().map([&](Pipe made) { *pipe = std::move(made); }));
  }
  return pipes;
}

void set_non_blocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

Failure errno_failure(std::string_view action) {
  const int code = errno;
  if (rlimit files{}; code == EMFILE && ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    return fail(Error{ErrorKind::internal,
                      "cannot " + std::string(action) + ": the limit of " +
                          std::to_string(files.rlim_cur) +
                          " open files is reached; close some clients or sessions, or raise "
                          "`ulimit -Hn` and restart",
                      "descriptors"});
  }
  const std::string message = "cannot " + std::string(action) + ": " + std::strerror(code);
  if (code == ENOSPC || code == EDQUOT)
    return fail(ErrorKind::not_stored, message + "; free disk space, then retry");
  const bool missing = code == ENOENT || code == ECONNREFUSED;
  return fail(missing ? ErrorKind::not_found : ErrorKind::internal, message);
}

Result<> write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno_failure("write");
    }
  }
  return {};
}

}  // namespace berth::io
