// The terminal on stdin and stdout, taken over: raw input, and a screen of its own. It is given
// back by the destructor, by a signal that ends the process, and while the process is suspended.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/result.h"
#include "io/fd.h"
#include "terminal/layout.h"

namespace berth::tui {

class Terminal {
 public:
  // Whether stdin and stdout are a terminal that can show a screen.
  static bool is_available();
  // A process has at most one at a time.
  static Result<std::unique_ptr<Terminal>> open();

  explicit Terminal(io::Pipe signals);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }

  // Readable when `handle_signals` has something to do.
  int signals() const { return signals_.read.get(); }
  void handle_signals();

  // As Ctrl-Z does. It returns once the job is in the foreground again.
  void suspend();
  // Gives it back for as long as `use` runs.
  void lend(const std::function<void()>& use);
  static void ring();
  // Takes the size anew, and has the next frame drawn in full.
  void refresh();
  // Writes only the rows that differ from the last frame's.
  Result<> show(const Frame& frame);

 private:
  io::Pipe signals_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  Frame shown_;
  std::string shown_cursor_;
};

}  // namespace berth::tui
