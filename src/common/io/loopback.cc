#include "io/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

#include "io/socket.h"

namespace berth::io {
namespace {

constexpr int kFirstBytesMillis = 10'000;

sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

void set_option(int socket, int level, int name, int value) {
  ::setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace

Result<Listener> listen_on_loopback(std::uint16_t port) {
  Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (!socket || ::bind(socket.get(), generic(address), size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::getsockname(socket.get(), generic(address), &size) != 0) {
    return errno_failure("listen on port " + std::to_string(port) + " of 127.0.0.1");
  }
  return Listener{std::move(socket), ntohs(address.sin_port)};
}

Result<Fd> accept_on_loopback(int listener) {
  auto socket = accept_from(listener);
  if (socket && *socket) set_option(socket->get(), IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

bool is_from_this_user(int socket) {
  sockaddr_in own{};
  sockaddr_in peer{};
  socklen_t size = sizeof own;
  if (::getsockname(socket, generic(own), &size) != 0 ||
      ::getpeername(socket, generic(peer), &size) != 0)
    return false;
  std::ifstream table("/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    unsigned address = 0;
    unsigned from = 0;
    unsigned to = 0;
    unsigned user = 0;
    unsigned long inode = 0;
    const int found =
        std::sscanf(line.c_str(), " %*d: %x:%x %*x:%x %*x %*x:%*x %*x:%*x %*x %u %*d %lu", &address,
                    &from, &to, &user, &inode);
    // A socket that its program has closed has no inode, and shows as root's.
    if (found == 5 && inode != 0 && address == peer.sin_addr.s_addr &&
        from == ntohs(peer.sin_port) && to == ntohs(own.sin_port)) {
      return user == ::geteuid();
    }
  }
  return false;
}

bool begins_with(int socket, std::string_view text) {
  set_option(socket, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(text.size()));
  pollfd watched{socket, POLLIN, 0};
  ::poll(&watched, 1, kFirstBytesMillis);
  set_option(socket, SOL_SOCKET, SO_RCVLOWAT, 1);
  std::string first(text.size(), '\0');
  return ::recv(socket, first.data(), first.size(), MSG_PEEK) > 0 && first == text;
}

}  // namespace berth::io
