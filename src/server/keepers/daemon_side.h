// The daemon's side of the keeper's wire. It does no I/O; the daemon moves bytes between it and the
// socket.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "keeper/orders.h"
#include "keeper/wire.h"

namespace berth::keeper {

class DaemonSide {
 public:
  // The keeper will send the agent's output from byte `offset` on.
  explicit DaemonSide(std::uint64_t offset);

  // Takes bytes from the socket, and appends the agent's output in them to `output`. An error means
  // that the keeper broke the wire format.
  Result<> receive(std::string_view bytes, std::string& output);

  // Whether all that the keeper held when this connection began has been received.
  bool caught_up() const;
  // The highest number whose write has reached the agent, or never will since it closed its input.
  std::uint64_t written() const;
  const std::optional<Exit>& exit() const;

  // Input for the agent. Numbers rise by one from 1; a repeat is ignored. Keep the writes after
  // `written()` to one, or to kMaxFrameBytes in all: the keeper can then always read a request.
  void write(std::uint64_t number, std::string_view bytes);
  // Output before `offset` is stored, so the keeper may drop it.
  void acknowledge(std::uint64_t offset);
  // SIGTERM, and SIGKILL for what is left after a grace period. Repeats are harmless.
  void end_tree();
  // Nothing more is wanted: the keeper ends what still runs, removes its files and exits.
  void release();

  // Takes the bytes that the calls above have made for the socket.
  std::string take_outgoing();

 private:
  Result<> handle(const wire::Message& message, std::string& output);
  Result<> expect_offset(std::uint64_t offset) const;

  wire::Decoder decoder_;
  std::string outgoing_;
  std::uint64_t offset_;  // Of the next byte of output.
  std::uint64_t written_ = 0;
  bool caught_up_ = false;
  std::optional<Exit> exit_;
};

}  // namespace berth::keeper
