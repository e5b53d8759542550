// Unix stream sockets, all non-blocking. A path may be longer than sockaddr_un allows.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/fd.h"

namespace berth::io {

// Replaces whatever is at `path`, so hold the lock that goes with it.
Result<Fd> listen_at(const std::string& path);

// not_found if nobody listens there.
Result<Fd> connect_to(const std::string& path);

// An empty Fd if nobody is waiting.
Result<Fd> accept_from(int listener);

// 0 if it is not known.
int peer_of(int socket);

// Whether a server could listen on that TCP port now. It does not listen itself.
bool is_port_free(int port);

// Appends up to `max_bytes` of what has arrived on a socket or pipe, and returns how much that
// was, possibly 0. Nothing if the stream has ended or broken.
std::optional<std::size_t> read_some(int fd, std::string& into, std::size_t max_bytes);

// How much the socket took, possibly 0. Nothing if the peer is gone. It raises no SIGPIPE.
std::optional<std::size_t> send_some(int socket, std::string_view bytes);

}  // namespace berth::io
