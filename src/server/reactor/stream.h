#pragma once

#include <list>
#include <memory>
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

  int socket() const { return socket_.get(); }

  // What has arrived, up to a fair share of one pass; possibly empty. Nothing once the peer has
  // finished. Not calling it holds the peer back, and ends the callbacks for reading.
  std::optional<std::string> read();

  void write(std::string bytes);
  // For bytes that other streams may be sending too.
  void write(std::shared_ptr<const std::string> bytes);
  // Sends what the socket will take. False if the peer is gone, and then the rest is dropped.
  bool flush();
  // Of those, the ones in memory of its own.
  std::size_t unsent_of_its_own() const;
  std::size_t unsent() const { return unsent_; }

 private:
  Fd socket_;
  Watch watch_;
  struct Piece {
    std::string_view bytes() const { return shared ? *shared : own; }

    std::string own;
    std::shared_ptr<const std::string> shared;
  };
  std::list<Piece> pieces_;
  std::size_t sent_ = 0;  // Of the first piece.
  std::size_t unsent_ = 0;
};

}  // namespace berth::io
