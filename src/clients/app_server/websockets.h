// Channels over WebSocket.
#pragma once

#include <memory>
#include <stop_token>

#include "app_server/channel.h"
#include "io/fd.h"

namespace berth::bridges::app_server {

// Owns the one thread that does the I/O of its channels, so it must outlive them.
class WebSockets {
 public:
  WebSockets();
  WebSockets(const WebSockets&) = delete;
  WebSockets& operator=(const WebSockets&) = delete;
  ~WebSockets();

  // `socket` is a Unix socket with the client's handshake still unread. `stop` closes it.
  std::unique_ptr<Channel> open(io::Fd socket, const std::stop_token& stop);

 private:
  struct Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace berth::bridges::app_server
