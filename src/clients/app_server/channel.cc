#include "app_server/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "io/socket.h"

namespace berth::bridges::app_server {
namespace {

constexpr std::size_t kReadBytes = 64 * kKiB;

bool await(int fd, short events, int stop) {
  std::array<pollfd, 2> watched{{{fd, events, 0}, {stop, POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), -1) < 0) {
    if (errno != EINTR) return false;
  }
  return events == POLLOUT ? watched[0].revents != 0 : watched[1].revents == 0;
}

}  // namespace

void Lines::send(const Object& message) {
  const std::string line = print_json(message) + '\n';
  const std::scoped_lock lock(writing_);
  for (std::string_view bytes = line; !bytes.empty() && !is_broken_;) {
    is_broken_ = !await(output_, POLLOUT, stop_);
    if (is_broken_) break;
    // No more than this is sure not to block.
    const ssize_t size =
        ::write(output_, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
    is_broken_ = size < 0 && errno != EINTR && errno != EAGAIN;
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

void Lines::serve(const OnFrame& on_frame) {
  rpc::Framer framer;
  for (std::string bytes; await(input_, POLLIN, stop_) && io::read_some(input_, bytes, kReadBytes);
       bytes.clear()) {
    framer.append(bytes);
    while (const auto frame = framer.next()) on_frame(*frame);
  }
  framer.finish();
  if (const auto frame = framer.next()) on_frame(*frame);
}

bool opens_with_get(int socket, int stop) {
  char first = 0;
  return await(socket, POLLIN, stop) && ::recv(socket, &first, 1, MSG_PEEK) == 1 && first == 'G';
}

}  // namespace berth::bridges::app_server
