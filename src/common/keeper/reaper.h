// Runs a program so that all that it starts can be ended, whatever it does to get away.
//
// The program's parent is a reaper: a fork of the caller that adopts every orphan below it. A
// process group would lose whatever calls setsid, and a mark in the environment whatever clears
// it. The reaper ends the tree when it is told to, and when the caller dies.
//
// The tree is that of keeper/tree.h, so it spares the daemon that the program would start by
// running `berth`.
#pragma once

#include <memory>
#include <optional>

#include "io/fd.h"
#include "io/process.h"

namespace berth::keeper {

class Reaper {
 public:
  struct Exit {
    int code = 0;              // 128 + N after signal N.
    bool left_others = false;  // Processes that the program started still run.
  };

  // The program gets a Unix session of its own.
  static Result<std::unique_ptr<Reaper>> start(io::Spawn spec);

  Reaper(pid_t pid, io::Fd socket) : pid_(pid), socket_(std::move(socket)) {}
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  // Ends the tree, and waits until it is gone.
  ~Reaper();

  // Readable when `next` would not block.
  int fd() const { return socket_.get(); }

  // First the program's exit. Then nothing, once the whole tree is gone.
  std::optional<Exit> next() const;

  // Sends SIGTERM, and soon after SIGKILL. Any thread may call it, and it does not wait.
  void end() const;

 private:
  pid_t pid_;
  io::Fd socket_;
};

}  // namespace berth::keeper
