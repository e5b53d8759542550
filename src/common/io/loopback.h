// TCP on 127.0.0.1, for the bridges whose clients know nothing else. All sockets are non-blocking.
#pragma once

#include <cstdint>
#include <string_view>

#include "io/fd.h"

namespace berth::io {

struct Listener {
  Fd socket;
  std::uint16_t port = 0;
};

// Port 0 is any that is free.
Result<Listener> listen_on_loopback(std::uint16_t port);

// An empty Fd if nobody is waiting.
Result<Fd> accept_on_loopback(int listener);

// Whether the socket's other end belongs to the user that this process runs as.
bool is_from_this_user(int socket);

// Waits a few seconds at most for the first bytes, and leaves them to be read.
bool begins_with(int socket, std::string_view text);

}  // namespace berth::io
