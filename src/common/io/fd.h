#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace berth::io {

// Owns a file descriptor. Everything in `io` opens them close-on-exec.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

// Both ends block.
Result<Pipe> make_pipe();

// A child's standard input, output and error.
struct StandardPipes {
  std::vector<int> childs_ends() const {
    return {input.read.get(), output.write.get(), errors.write.get()};
  }

  Pipe input;
  Pipe output;
  Pipe errors;
};

Result<StandardPipes> make_standard_pipes();

void set_non_blocking(int fd);

// "cannot <action>: <errno's text>". The kind is not_found for ENOENT and ECONNREFUSED, and
// not_stored for a full disk.
Failure errno_failure(std::string_view action);

// Blocks until all is written, also on a non-blocking descriptor.
Result<> write_all(int fd, std::string_view bytes);

}  // namespace berth::io
