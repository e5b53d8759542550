// Runs a program so that all that it starts can be ended, whatever it does to get away.
//
// The program's parent is a reaper: a fork of the caller that adopts every orphan below it. A
// process group would lose whatever calls setsid, and a mark in the environment whatever clears
// it. The reaper ends the tree when it is told to, and when the caller dies. It signals only its
// own children, whose pids cannot be reused under it, until none is left.
//
// It spares berth's daemon and keepers, which a command starts just by running `berth`. A process
// that it may not signal counts as gone.
#pragma once

#include <memory>
#include <optional>

#include "io/fd.h"
#include "io/process.h"

namespace berth::io {

class Reaper {
 public:
  struct Exit {
    int code = 0;              // 128 + N after signal N.
    bool left_others = false;  // Processes that the program started still run.
  };

  // The program gets a Unix session of its own.
  static Result<std::unique_ptr<Reaper>> start(Spawn spec);

  Reaper(pid_t pid, Fd link) : pid_(pid), link_(std::move(link)) {}
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  // Ends the tree, and waits until it is gone.
  ~Reaper();

  // Readable when `next` would not block.
  int fd() const { return link_.get(); }

  // First the program's exit. Then nothing, once the whole tree is gone.
  std::optional<Exit> next() const;

  // Sends SIGTERM, and soon after SIGKILL. Any thread may call it, and it does not wait.
  void end() const;

 private:
  pid_t pid_;
  Fd link_;
};

}  // namespace berth::io
