#include "reactor/stream.h"

#include "base/limits.h"
#include "io/socket.h"

namespace berth::io {
namespace {

constexpr std::size_t kMaxReadBytes = kMiB;
// Small writes are joined up to this, so that they take one call to send.
constexpr std::size_t kMaxJoinedBytes = 256 * kKiB;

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
  if (bytes.empty()) return;
  unsent_ += bytes.size();
  if (!pieces_.empty() && !pieces_.back().shared &&
      pieces_.back().own.size() + bytes.size() <= kMaxJoinedBytes) {
    pieces_.back().own += bytes;
  } else {
    pieces_.push_back({std::move(bytes)});
  }
}

void Stream::write(std::shared_ptr<const std::string> bytes) {
  unsent_ += bytes->size();
  pieces_.push_back({"", std::move(bytes)});
}

std::size_t Stream::unsent_of_its_own() const {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces_) bytes += piece.own.size();
  return bytes;
}

bool Stream::flush() {
  while (!pieces_.empty()) {
    const std::string_view rest = pieces_.front().bytes().substr(sent_);
    const auto size = send_some(socket_.get(), rest);
    if (!size) {
      pieces_.clear();
      sent_ = unsent_ = 0;
      return false;
    }
    if (*size == 0) {
      watch_.await_writable();
      break;
    }
    sent_ += *size;
    unsent_ -= *size;
    if (*size < rest.size()) continue;
    pieces_.pop_front();
    sent_ = 0;
  }
  return true;
}

}  // namespace berth::io
