// The agent as the keeper's child: its pipes, its exit, and the ending of all that it started.
#pragma once

#include <poll.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "input.h"
#include "io/fd.h"
#include "keeper/orders.h"
#include "keeper/tree.h"
#include "output.h"

namespace berth::keeper {

class Child {
 public:
  // For its stdin, stdout and stderr.
  using Polls = std::array<pollfd, 3>;

  // Starts the agent. One that cannot be started has exited at once.
  Child(const Agent& agent, Tree tree);

  // What to wait for, and until when, before calling `advance` with the outcome.
  Polls polls() const;
  std::optional<Millis> deadline() const;
  void advance(const Polls& ready, Millis now);

  // Call it on SIGCHLD.
  void reap(Millis now);

  // Call `feed` after adding to it.
  Input& input() { return input_; }
  void feed();

  void end_tree(Millis now);

  Output& output() { return output_; }
  // Set once the whole tree has ended and `output` is complete.
  const std::optional<Exit>& exit() const { return exit_; }

 private:
  Result<> start(const Agent& agent);
  std::size_t read_stdout(std::size_t max_bytes);
  std::size_t read_stderr(std::size_t max_bytes);
  void pace(std::size_t bytes_read, Millis now);
  void finish();

  Tree tree_;
  pid_t pid_ = 0;  // 0 once it is reaped.
  io::Fd stdin_;
  io::Fd stdout_;
  io::Fd stderr_;

  Input input_;
  Output output_;
  Millis last_read_ = 0;
  int quick_reads_ = 0;
  std::optional<Millis> paused_until_;

  std::optional<Millis> give_up_at_;  // Set once the agent has closed its output.
  std::optional<Millis> kill_at_;     // Set while the tree is being ended.
  Exit ending_;                       // What is known of the exit so far.
  std::optional<Exit> exit_;
};

}  // namespace berth::keeper
