// The daemon's side of a keeper: starting one, finding it again, and the conversation with it.
// Link itself does no I/O; the daemon moves bytes between it and the socket.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/fd.h"
#include "io/paths.h"
#include "io/process.h"
#include "keeper/wire.h"

namespace berth::keeper {

// The variable that a keeper, its agent and all their descendants carry. Its value is the keeper's
// name, "<session id>.<generation>".
inline constexpr const char* kMarker = "BERTH_KEEPER";

struct Agent {
  std::vector<std::string> argv;  // argv[0] is the program's path.
  io::Environment environment;
  std::string cwd;
};

// Starts a keeper, which starts the agent. On return the keeper's lock is held and `connect` works.
// An agent that cannot be started shows up as an Exit. conflict if that keeper exists.
Result<> launch(const io::Paths& paths, const std::string& name, const Agent& agent);

// A non-blocking socket to the keeper. not_found only if it is gone, which only a free lock proves;
// any other failure is worth another try.
Result<io::Fd> connect(const io::Paths& paths, const std::string& name);

// Kills every process that carries this keeper's marker, and all below them, the keeper included.
// It waits only a moment, for those already dying. Returns true, and removes the keeper's files,
// once none is left.
bool sweep(const io::Paths& paths, const std::string& name);

// The names of the keepers that have files, dead or alive.
std::vector<std::string> list(const io::Paths& paths);

// Comes after the last byte of output, once the whole process tree has ended.
struct Exit {
  std::optional<int> code;
  std::optional<int> signal;
  bool requested = false;   // The agent was still running when end_tree came.
  std::string stderr_tail;  // Or why the agent could not be started.
};

class Link {
 public:
  // The keeper will send the agent's output from byte `offset` on.
  explicit Link(std::uint64_t offset);

  // Takes bytes from the socket, and appends the agent's output in them to `output`. An error means
  // that the keeper broke the wire format.
  Result<> receive(std::string_view bytes, std::string& output);

  // Whether all that the keeper held when this link began has been received.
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
