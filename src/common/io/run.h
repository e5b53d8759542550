// Running a program to its end, on a thread that may block.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "base/time.h"
#include "io/process.h"

namespace berth::io {

struct Errand {
  std::vector<std::string> argv;  // argv[0] is looked up on the environment's PATH.
  Environment environment;
  std::string cwd = "/";
  std::string input;
  Millis timeout = 60'000;
  std::size_t max_output_bytes = 16 * kMiB;
  // Removes what it can use from the output so far.
  std::function<void(std::string& output)> on_output;
  Traits traits;
  int lock = -1;  // It stays open until the program has ended, even if the caller dies.
};

struct Ran {
  int code = 0;  // Or 128 and the signal.
  std::string output;
  std::string errors;  // Their start.
};

// A stop, the timeout and too much output are errors, and end the program's process group. What the
// program leaves running when it exits is left alone. The process must ignore SIGPIPE.
Result<Ran> run(Errand errand, const std::stop_token& stop);

}  // namespace berth::io
