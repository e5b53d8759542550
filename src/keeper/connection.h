// The keeper's side of one connection from the daemon, as DaemonSide is the daemon's. It does no
// I/O; the keeper moves bytes between it and the socket.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "input.h"
#include "keeper/orders.h"
#include "keeper/wire.h"
#include "output.h"

namespace berth::keeper {

class Connection {
 public:
  // These three are the agent's, and outlive every connection.
  Connection(Input& input, Output& output, const std::optional<Exit>& exit)
      : input_(input), output_(output), exit_(exit) {}

  // Takes bytes from the socket. False if the connection has to be dropped; what came before the
  // fault still counts.
  bool receive(std::string_view bytes);

  // What the daemon has asked for so far. A release ends the tree too.
  bool ends_tree() const { return ends_tree_; }
  bool is_released() const { return is_released_; }

  // What to send next, with at most one block of output; empty once the daemon has been told all.
  std::string_view outgoing();
  void sent(std::size_t size) { outgoing_.erase(0, size); }
  // Whether some of the last `outgoing` is left.
  bool has_unsent() const { return !outgoing_.empty(); }

 private:
  bool handle(const wire::Message& message);
  void compose();

  Input& input_;
  Output& output_;
  const std::optional<Exit>& exit_;
  wire::Decoder decoder_;
  std::string outgoing_;
  bool ends_tree_ = false;
  bool is_released_ = false;

  // How much the daemon has been told.
  bool greeted_ = false;
  std::uint64_t offset_ = 0;  // Of the next byte of output to send.
  std::uint64_t written_ = 0;
  std::optional<std::uint64_t> caught_up_at_;
  bool told_exit_ = false;
};

}  // namespace berth::keeper
