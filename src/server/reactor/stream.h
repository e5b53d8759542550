#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reactor/loop.h"

namespace berth::io {

// A socket on the loop that never blocks. Its owner bounds what it writes, by `unsent`.
class Stream {
 public:
  // `on_ready` means that `read` or `flush` has something to do.
  Stream(Loop& loop, Fd socket, Callback on_ready);

  // What has arrived, up to a fair share of one pass; possibly empty. Nothing once the peer has
  // finished. Not calling it holds the peer back, and ends the callbacks for reading.
  std::optional<std::string> read();

  void write(std::string bytes);
  // Sends what the socket will take. False if the peer is gone, and then the rest is dropped.
  bool flush();
  std::size_t unsent() const { return buffer_.size() - sent_; }

 private:
  Fd socket_;
  Watch watch_;
  std::string buffer_;
  std::size_t sent_ = 0;
};

}  // namespace berth::io
