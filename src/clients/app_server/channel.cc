#include "app_server/channel.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <boost/beast/websocket/detail/hybi13.hpp>
#include <cerrno>
#include <climits>

#include "base/text.h"
#include "io/socket.h"

namespace berth::bridges::app_server {
namespace {

constexpr std::size_t kReadBytes = 64 * kKiB;
constexpr std::size_t kMaxUpgradeBytes = 16 * kKiB;
constexpr std::string_view kGet = "GET ";

constexpr std::uint8_t kText = 0x1;
constexpr std::uint8_t kClose = 0x8;  // Control frames have this opcode or a higher one.
constexpr std::uint8_t kPing = 0x9;
constexpr std::uint8_t kPong = 0xA;
constexpr std::uint8_t kTopBit = 0x80;
constexpr std::uint8_t kSizeIn2Bytes = 126;
constexpr std::uint8_t kSizeIn8Bytes = 127;
constexpr std::size_t kMaskBytes = 4;

std::string_view key_in(std::string_view request) {
  constexpr std::string_view kField = "sec-websocket-key:";
  for (const std::string_view line : split_lines(request)) {
    if (to_lower(line).starts_with(kField)) return trim(line.substr(kField.size()));
  }
  return {};
}

}  // namespace

bool Channel::await(int fd, short events) const {
  std::array<pollfd, 2> watched{{{fd, events, 0}, {stop_, POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), -1) < 0) {
    if (errno != EINTR) return false;
  }
  return events == POLLOUT ? watched[0].revents != 0 : watched[1].revents == 0;
}

bool Channel::read_more() {
  return await(input_, POLLIN) && io::read_some(input_, unread_, kReadBytes).has_value();
}

std::optional<std::string> Channel::take(std::size_t size) {
  while (unread_.size() < size) {
    if (!read_more()) return std::nullopt;
  }
  std::string bytes = unread_.substr(0, size);
  unread_.erase(0, size);
  return bytes;
}

void Channel::write(std::string_view bytes) {
  const std::scoped_lock lock(writing_);
  while (!bytes.empty() && !is_broken_) {
    is_broken_ = !await(output_, POLLOUT);
    if (is_broken_) break;
    // No more than this is sure not to block.
    const ssize_t size =
        ::write(output_, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF));
    is_broken_ = size < 0 && errno != EINTR && errno != EAGAIN;
    if (size > 0) bytes.remove_prefix(static_cast<std::size_t>(size));
  }
}

void Channel::write_frame(std::uint8_t opcode, std::string_view payload) {
  const std::uint64_t size = payload.size();
  std::string frame(1, static_cast<char>(kTopBit | opcode));
  if (size < kSizeIn2Bytes) {
    frame += static_cast<char>(size);
  } else {
    const bool is_short = size <= UINT16_MAX;
    frame += static_cast<char>(is_short ? kSizeIn2Bytes : kSizeIn8Bytes);
    for (int byte = is_short ? 1 : 7; byte >= 0; --byte) {
      frame += static_cast<char>(size >> (byte * CHAR_BIT));
    }
  }
  write(frame.append(payload));
}

void Channel::send(const Object& message) {
  if (is_websocket_) return write_frame(kText, print_json(message));
  write(print_json(message) + '\n');
}

void Channel::serve(const OnFrame& on_frame) {
  while (unread_.size() < kGet.size() && kGet.starts_with(unread_)) {
    if (!read_more()) break;
  }
  if (!unread_.starts_with(kGet)) return serve_lines(on_frame);
  if (upgrade()) serve_frames(on_frame);
}

void Channel::serve_lines(const OnFrame& on_frame) {
  rpc::Framer framer;
  do {
    framer.append(std::exchange(unread_, {}));
    while (const auto frame = framer.next()) on_frame(*frame);
  } while (read_more());
  framer.finish();
  if (const auto frame = framer.next()) on_frame(*frame);
}

bool Channel::upgrade() {
  namespace beast = boost::beast::websocket::detail;
  constexpr std::string_view kEnd = "\r\n\r\n";
  while (!contains(unread_, kEnd) && unread_.size() < kMaxUpgradeBytes) {
    if (!read_more()) return false;
  }
  const std::size_t end = unread_.find(kEnd);
  const std::string request = end == std::string::npos ? "" : take(end + kEnd.size()).value_or("");
  const std::string_view key = key_in(request);
  if (key.empty() || key.size() > beast::sec_ws_key_type::static_capacity) {
    write("HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\nSpeak WebSocket or JSON lines.\n");
    return false;
  }
  beast::sec_ws_accept_type accept;
  beast::make_sec_ws_accept(accept, {key.data(), key.size()});
  write(
      fmt::format("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n"
                  "Upgrade: websocket\r\nSec-WebSocket-Accept: {}\r\n\r\n",
                  std::string_view(accept.data(), accept.size())));
  is_websocket_ = true;
  return true;
}

// Nothing at the stream's end, or if it breaks the framing.
std::optional<Channel::Header> Channel::read_header() {
  const auto start = take(2);
  if (!start) return std::nullopt;
  const auto first = static_cast<std::uint8_t>(start->front());
  const auto second = static_cast<std::uint8_t>(start->back());
  Header header{.is_last = (first & kTopBit) != 0,
                .opcode = static_cast<std::uint8_t>(first & 0x0FU),
                .size = second & 0x7FU};
  if ((second & kTopBit) == 0) return std::nullopt;
  if (header.size >= kSizeIn2Bytes) {
    const auto bytes = take(header.size == kSizeIn2Bytes ? 2 : 8);
    if (!bytes || header.opcode >= kClose) return std::nullopt;
    header.size = 0;
    for (const char byte : *bytes) {
      header.size = (header.size << CHAR_BIT) | static_cast<std::uint8_t>(byte);
    }
  }
  header.mask = take(kMaskBytes).value_or("");
  return header.mask.empty() ? std::nullopt : std::optional(header);
}

// With nowhere to put it, the payload is discarded as it arrives.
bool Channel::read_payload(const Header& header, std::string* into) {
  for (std::uint64_t done = 0; done < header.size;) {
    auto part = take(std::min<std::uint64_t>(header.size - done, kReadBytes));
    if (!part) return false;
    for (char& byte : *part) byte = static_cast<char>(byte ^ header.mask[done++ % kMaskBytes]);
    if (into != nullptr) into->append(*part);
  }
  return true;
}

void Channel::serve_frames(const OnFrame& on_frame) {
  std::string message;
  bool is_oversized = false;
  while (const auto header = read_header()) {
    if (header->opcode >= kClose) {
      std::string payload;
      if (!read_payload(*header, &payload) || header->opcode == kClose) break;
      if (header->opcode == kPing) write_frame(kPong, payload);
      continue;
    }
    is_oversized = is_oversized || header->size > kMaxFrameBytes - message.size();
    if (!read_payload(*header, is_oversized ? nullptr : &message)) break;
    if (!header->is_last) continue;
    on_frame({message, std::exchange(is_oversized, false)});
    message = {};
  }
  write_frame(kClose, "");
  const std::scoped_lock lock(writing_);
  is_broken_ = true;
}

}  // namespace berth::bridges::app_server
