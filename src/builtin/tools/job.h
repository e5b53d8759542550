// One command, with a thread that takes its output so that it never blocks.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "base/time.h"
#include "keeper/reaper.h"
#include "tools/toolbox.h"

namespace berth::tools {

// The start and the end of a stream of UTF-8.
class Capture {
 public:
  void append(std::string_view text);

  bool empty() const { return head_.empty(); }

  std::string take();

 private:
  std::string head_;
  std::string tail_;
  std::size_t dropped_ = 0;
};

class Job {
 public:
  struct State {
    std::optional<keeper::Reaper::Exit> exit;  // Of the command itself.
    bool timed_out = false;
    bool gone = false;  // With all that it started.
  };
  enum class Until : std::uint8_t { exit, gone };

  // The timeout is for the command itself, not for what it leaves running.
  static Result<std::unique_ptr<Job>> start(const Workspace& workspace, const std::string& command,
                                            std::optional<Millis> timeout, bool is_confined);

  ~Job() {
    if (reaper_) end();
  }

  const std::string& command() const { return command_; }
  void end() const { reaper_->end(); }

  State state();

  // Calls it at once if the job is gone already.
  void when_gone(std::function<void()> callback);

  void await_gone();

  // Moves output into `into` as it comes, until then, the timeout or a stop. Returns the state that
  // goes with that output.
  State follow(Until until, std::optional<Millis> timeout, const Run& run, Capture& into);

 private:
  void watch();

  std::string command_;
  std::unique_ptr<keeper::Reaper> reaper_;
  io::Fd output_;
  std::optional<Millis> deadline_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  State state_;
  Capture unread_;
  std::function<void()> on_gone_;
  std::jthread thread_;
};

}  // namespace berth::tools
