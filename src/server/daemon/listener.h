// The API's socket. It can take a client even when all descriptors are in use, since that client
// may have come to stop a turn.
#pragma once

#include <optional>
#include <vector>

#include "reactor/context.h"

namespace berth::daemon {

// Given up all at once. Half are for guests, and the rest for what their calls need.
inline constexpr std::size_t kSpareDescriptors = 16;

// Binds the socket, in place of any file. A folder there, such as a container's mount leaves, is
// kept under another name.
Result<io::Fd> bind_socket(const io::Paths& paths);

class Listener {
 public:
  Listener(Context& context, io::Callback on_ready);

  // In place of the one before.
  void listen_on(io::Fd socket);
  // An empty Fd if nobody is waiting.
  Result<io::Fd> accept();
  void await_client();

  // Whether it lives on its spare descriptors.
  bool is_short() const { return !context_.lack_of_descriptors.empty(); }
  // Takes them back if it can.
  void recover();

 private:
  Context& context_;
  io::Callback on_ready_;
  io::Fd socket_;
  std::optional<io::Watch> watch_;
  std::vector<io::Fd> spares_;
};

}  // namespace berth::daemon
