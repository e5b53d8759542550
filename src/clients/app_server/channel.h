// Messages to and from one client.
#pragma once

#include <functional>
#include <mutex>

#include "base/json.h"
#include "rpc/framer.h"

namespace berth::bridges::app_server {

class Channel {
 public:
  using OnFrame = std::function<void(const rpc::Frame& frame)>;

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  // Returns at the client's end.
  virtual void serve(const OnFrame& on_frame) = 0;

  // For any thread. It blocks while the client does not read, and drops what one that is gone
  // would have got.
  virtual void send(const Object& message) = 0;
};

// JSON lines.
class Lines final : public Channel {
 public:
  // Once `stop` is readable nothing waits for the client. The descriptors must outlive it.
  Lines(int input, int output, int stop) : input_(input), output_(output), stop_(stop) {}

  void serve(const OnFrame& on_frame) override;
  void send(const Object& message) override;

 private:
  int input_;
  int output_;
  int stop_;
  std::mutex writing_;
  bool is_broken_ = false;
};

// Waits for a socket's first byte, and leaves it unread. No JSON begins as HTTP's GET does.
bool opens_with_get(int socket, int stop);

}  // namespace berth::bridges::app_server
