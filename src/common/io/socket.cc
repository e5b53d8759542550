#include "io/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <netinet/in.h>
#include <algorithm>
#include <array>
#include <cerrno>

#include "base/limits.h"
#include "io/file.h"

namespace berth::io {
namespace {

using Attach = int (*)(int, const sockaddr*, socklen_t);

Result<Fd> open_socket(const std::string& path, Attach attach, const std::string& action) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  std::string name = path;
  Fd folder;
  if (name.size() >= sizeof address.sun_path) {
    const std::size_t slash = path.rfind('/');
    folder = Fd(::open(path.substr(0, slash).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return errno_failure(action);
    name = "/proc/self/fd/" + std::to_string(folder.get()) + path.substr(slash);
  }
  name.copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || attach(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return errno_failure(action);
  }
  return fd;
}

bool can_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Result<Fd> listen_at(const std::string& path) {
  remove_file(path);
  auto fd = open_socket(path, &::bind, "listen on " + path);
  if (fd &&
      (::chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0 || ::listen(fd->get(), SOMAXCONN) != 0)) {
    return errno_failure("listen on " + path);
  }
  return fd;
}

Result<Fd> connect_to(const std::string& path) {
  return open_socket(path, &::connect, "connect to " + path);
}

Result<Fd> accept_from(int listener) {
  Fd fd(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!fd && !can_retry() && errno != ECONNABORTED) return errno_failure("accept a connection");
  return fd;
}

std::optional<std::size_t> read_some(int fd, std::string& into, std::size_t max_bytes) {
  std::array<char, 64 * kKiB> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t total = 0;
  while (total < max_bytes) {
    const std::size_t wanted = std::min(block.size(), max_bytes - total);
    const ssize_t size = ::read(fd, block.data(), wanted);
    if (size <= 0) {
      // After some bytes, the end is left for the next call to find.
      if (total > 0 || (size < 0 && can_retry())) break;
      return std::nullopt;
    }
    into.append(block.data(), static_cast<std::size_t>(size));
    total += static_cast<std::size_t>(size);
    if (static_cast<std::size_t>(size) < wanted) break;
  }
  return total;
}

std::optional<std::size_t> send_some(int socket, std::string_view bytes) {
  const ssize_t size = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size >= 0) return static_cast<std::size_t>(size);
  return can_retry() ? std::optional<std::size_t>(0) : std::nullopt;
}

int peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

bool is_port_free(int port) {
  const auto is_taken = [](int family, const auto& address) {
    const Fd probe(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as bind wants it.
    return probe &&
           ::bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
           errno == EADDRINUSE;
  };
  const auto number = htons(static_cast<std::uint16_t>(port));
  return !is_taken(AF_INET, sockaddr_in{AF_INET, number}) &&
         !is_taken(AF_INET6, sockaddr_in6{AF_INET6, number});
}

}  // namespace berth::io
