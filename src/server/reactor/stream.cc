#include "reactor/stream.h"

#include "base/limits.h"
#include "io/socket.h"

namespace berth::io {
namespace {

constexpr std::size_t kMaxReadBytes = kMiB;

}  // namespace

Stream::Stream(Loop& loop, Fd socket, Callback on_ready)
    : socket_(std::move(socket)), watch_(loop, socket_.get(), std::move(on_ready)) {
  watch_.await_readable();
}

std::optional<std::string> Stream::read() {
  std::string bytes;
  if (!read_some(socket_.get(), bytes, kMaxReadBytes)) return std::nullopt;
  watch_.await_readable();
  return bytes;
}

void Stream::write(std::string bytes) {
  if (buffer_.empty()) {
    buffer_ = std::move(bytes);
  } else {
    buffer_ += bytes;
  }
}

bool Stream::flush() {
  while (unsent() > 0) {
    const auto size = send_some(socket_.get(), std::string_view(buffer_).substr(sent_));
    if (!size) {
      buffer_.clear();
      sent_ = 0;
      return false;
    }
    if (*size == 0) {
      watch_.await_writable();
      break;
    }
    sent_ += *size;
  }
  // Waiting for half keeps the copying linear.
  if (sent_ >= unsent()) {
    buffer_.erase(0, std::exchange(sent_, 0));
    buffer_.shrink_to_fit();
  }
  return true;
}

}  // namespace berth::io
