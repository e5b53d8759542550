#include "tui/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/limits.h"
#include "base/text.h"
#include "io/socket.h"

namespace berth::tui {
namespace {

// Save the title, use the other screen, do not wrap, and bracket pastes; then the reverse.
constexpr std::string_view kTakeOver = "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h";
constexpr std::string_view kGiveBack =
    "\x1b[0m\x1b[?2026l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l\x1b[23;0t";
constexpr std::size_t kMaxTitleColumns = 100;

constexpr std::array kEndingSignals{SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                    SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL};
constexpr std::array kNotedSignals{SIGWINCH, SIGCONT, SIGTSTP};

// A signal's handler can reach nothing else.
struct {
  termios modes{};
  std::array<struct sigaction, NSIG> actions{};
  int pipe = -1;
} saved;

void take_over() {
  termios raw = saved.modes;
  ::cfmakeraw(&raw);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  static_cast<void>(io::write_all(STDOUT_FILENO, kTakeOver));  // The next frame reports a failure.
}

// Safe in a handler. It drops unread keys, which the shell would take for a command.
void give_back() {
  [[maybe_unused]] const auto written = ::write(STDOUT_FILENO, kGiveBack.data(), kGiveBack.size());
  ::tcflush(STDIN_FILENO, TCIFLUSH);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &saved.modes);
}

void release_signal(int number) {
  ::sigaction(number, &saved.actions[static_cast<std::size_t>(number)], nullptr);
}

void end_on_signal(int number) {
  // In the background the terminal is given back already, and touching it would stop us.
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  if (foreground < 0 || foreground == ::getpgrp()) give_back();
  release_signal(number);
  ::raise(number);
}

void note_signal(int number) {
  const int error = errno;
  const char byte = static_cast<char>(number);
  [[maybe_unused]] const auto written = ::write(saved.pipe, &byte, 1);
  errno = error;
}

void catch_signal(int number, void (*handler)(int)) {
  struct sigaction& previous = saved.actions[static_cast<std::size_t>(number)];
  ::sigaction(number, nullptr, &previous);
  if (previous.sa_handler == SIG_IGN) return;
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  ::sigaction(number, &action, nullptr);
}

}  // namespace

bool Terminal::is_available() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0 &&
         (kind == nullptr || std::string_view(kind) != "dumb");
}

Result<std::unique_ptr<Terminal>> Terminal::open() {
  if (::tcgetattr(STDIN_FILENO, &saved.modes) != 0) return io::errno_failure("use the terminal");
  auto signals = io::make_pipe();
  BERTH_TRY(signals);
  return std::make_unique<Terminal>(std::move(*signals));
}

Terminal::Terminal(io::Pipe signals) : signals_(std::move(signals)) {
  io::set_non_blocking(signals_.read.get());
  io::set_non_blocking(signals_.write.get());
  saved.pipe = signals_.write.get();
  for (const int number : kEndingSignals) catch_signal(number, end_on_signal);
  for (const int number : kNotedSignals) catch_signal(number, note_signal);
  take_over();
  refresh();
}

Terminal::~Terminal() {
  give_back();
  for (const int number : kEndingSignals) release_signal(number);
  for (const int number : kNotedSignals) release_signal(number);
}

void Terminal::handle_signals() {
  std::string numbers;
  io::read_some(signals_.read.get(), numbers, kKiB);
  if (numbers.find(static_cast<char>(SIGTSTP)) != std::string::npos) suspend();
  if (numbers.find(static_cast<char>(SIGCONT)) != std::string::npos) {
    // After a SIGSTOP, the shell has set its own modes.
    give_back();
    take_over();
  }
  refresh();
}

void Terminal::suspend() {
  lend([] { ::kill(0, SIGTSTP); });
}

void Terminal::ring() {
  static_cast<void>(io::write_all(STDOUT_FILENO, "\a"));  // The next frame reports a failure.
}

void Terminal::lend(const std::function<void()>& use) {
  give_back();
  release_signal(SIGTSTP);
  release_signal(SIGCONT);
  use();
  take_over();
  catch_signal(SIGCONT, note_signal);
  catch_signal(SIGTSTP, note_signal);
  refresh();
}

void Terminal::refresh() {
  winsize size{};
  ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  rows_ = size.ws_row == 0 ? 24 : size.ws_row;
  columns_ = size.ws_col == 0 ? 80 : size.ws_col;
  shown_ = {};
  shown_cursor_.clear();
}

Result<> Terminal::show(const Frame& frame) {
  std::string out;
  if (frame.title != shown_.title) {
    out += fmt::format("\x1b]2;{}\a", fit(one_line(frame.title), kMaxTitleColumns));
  }
  for (std::size_t row = 0; row < std::min(rows_, frame.lines.size()); ++row) {
    if (row < shown_.lines.size() && shown_.lines[row] == frame.lines[row]) continue;
    out += fmt::format("\x1b[{}H\x1b[2K{}", row + 1, frame.lines[row]);
  }
  std::string cursor;
  if (frame.cursor) {
    cursor = fmt::format("\x1b[{};{}H\x1b[?25h", frame.cursor->row + 1, frame.cursor->column + 1);
  }
  if (out.empty() && cursor == shown_cursor_) return {};
  shown_ = frame;
  shown_cursor_ = cursor;
  // Mode 2026 has the terminal show the frame all at once.
  return io::write_all(STDOUT_FILENO, "\x1b[?2026h\x1b[?25l" + out + cursor + "\x1b[?2026l");
}

}  // namespace berth::tui
