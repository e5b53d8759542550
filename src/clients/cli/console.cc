#include "cli/console.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "base/limits.h"
#include "connection/wait.h"
#include "io/fd.h"
#include "io/socket.h"

namespace berth::cli {
namespace {

// Past this, stdout is flushed.
constexpr std::size_t kMaxBufferedBytes = 64 * kKiB;
// A terminal hands over no longer lines.
constexpr std::size_t kMaxLineBytes = 4 * kKiB;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Style style_of(int fd) {
  if (::isatty(fd) == 0) return {};
  winsize size{};
  ::ioctl(fd, TIOCGWINSZ, &size);
  return {.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb",
          .columns = size.ws_col};
}

bool is_same_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return ::fstat(one, &first) == 0 && ::fstat(other, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// False at the end of the input.
bool read_more(std::string& into, std::size_t max_bytes) {
  return client::wait_for(STDIN_FILENO, POLLIN, {}) && io::read_some(STDIN_FILENO, into, max_bytes);
}

}  // namespace

Console::Console()
    : out_style_(style_of(STDOUT_FILENO)),
      err_style_(style_of(STDERR_FILENO)),
      shares_a_screen_(is_same_file(STDOUT_FILENO, STDERR_FILENO)) {}

void Console::print(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() > kMaxBufferedBytes) static_cast<void>(flush());
}

void Console::print_line_of(View json) { print(visible_json(print_json(json.json())) + "\n"); }

Result<> Console::flush() {
  if (written_) written_ = io::write_all(STDOUT_FILENO, buffer_);
  buffer_.clear();
  return written_;
}

void Console::tell(std::string_view text) {
  static_cast<void>(flush());
  static_cast<void>(io::write_all(STDERR_FILENO, text));  // There is nowhere left to report it.
}

void Console::prompt(std::string_view text, bool is_secret) {
  hide_input(is_secret);
  tell(text);
}

void Console::hide_input(bool hides) {
  termios modes{};
  if (std::exchange(hides_input_, hides) == hides || ::tcgetattr(STDIN_FILENO, &modes) != 0) return;
  modes.c_lflag = (modes.c_lflag & ~(ECHO | ECHONL)) | (hides ? ECHONL : ECHO);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void Console::hint(std::string_view text) {
  if (::isatty(STDERR_FILENO) != 0) tell(err_style_.paint(Ink::dim, text) + "\n");
}

bool Console::is_interactive() {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) return false;
  // A terminal that is not our controlling one has no foreground to be out of.
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

void Console::discard_typed_input() { ::tcflush(STDIN_FILENO, TCIFLUSH); }

std::optional<std::string> Console::read_line() {
  std::string line;
  while (!line.ends_with('\n') && line.size() < kMaxLineBytes) {
    if (!read_more(line, 1)) return std::nullopt;
  }
  hide_input(false);
  return line;
}

Result<std::string> Console::read_all_input() {
  std::string input;
  while (read_more(input, kMaxBufferedBytes)) {
    if (input.size() <= kMaxFrameBytes) continue;
    return fail(ErrorKind::too_large,
                fmt::format("the text is over {} MiB; put it in a file and name that",
                            kMaxFrameBytes / kMiB));
  }
  return input;
}

}  // namespace berth::cli
