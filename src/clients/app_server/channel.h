// Messages to and from one client: JSON lines or, if it opens with a GET, WebSocket (RFC 6455).
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

#include "base/json.h"
#include "rpc/framer.h"

namespace berth::bridges::app_server {

class Channel {
 public:
  using OnFrame = std::function<void(const rpc::Frame& frame)>;

  // Once `stop` is readable nothing waits for the client. The descriptors must outlive it.
  Channel(int input, int output, int stop) : input_(input), output_(output), stop_(stop) {}

  // Returns at the client's end.
  void serve(const OnFrame& on_frame);

  // For any thread. It blocks while the client does not read, and drops what one that is gone
  // would have got.
  void send(const Object& message);

 private:
  struct Header {
    bool is_last = false;
    std::uint8_t opcode = 0;
    std::uint64_t size = 0;
    std::string mask;
  };

  bool await(int fd, short events) const;
  bool read_more();
  std::optional<std::string> take(std::size_t size);
  void write(std::string_view bytes);
  void write_frame(std::uint8_t opcode, std::string_view payload);
  void serve_lines(const OnFrame& on_frame);
  bool upgrade();
  std::optional<Header> read_header();
  bool read_payload(const Header& header, std::string* into);
  void serve_frames(const OnFrame& on_frame);

  int input_;
  int output_;
  int stop_;
  std::string unread_;
  std::atomic<bool> is_websocket_ = false;
  std::mutex writing_;
  bool is_broken_ = false;
};

}  // namespace berth::bridges::app_server
