#include "keeper/reaper.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <string_view>

#include "io/system.h"

namespace berth::io {
namespace {

constexpr Millis kGraceMillis = 500;
// A process can be stuck in the kernel, and nobody should wait for that without end.
constexpr Millis kMaxEndingMillis = 5000;
constexpr int kSweepMillis = 20;
constexpr int kLink = 0;  // The reaper's descriptor for its end of the link.

// Everything below, up to Reaper, runs in a fork of a threaded program and so must not allocate.

pid_t pid_at(std::string_view text) {
  pid_t pid = 0;
  std::from_chars(text.data(), text.data() + text.size(), pid);
  return pid;
}

bool is_child_to_end(int proc, const char* pid) {
  const Fd folder(::openat(proc, pid, O_RDONLY | O_DIRECTORY));
  const Fd file(::openat(folder.get(), "stat", O_RDONLY));
  std::array<char, 256> bytes{};
  const ssize_t size = ::read(file.get(), bytes.data(), bytes.size());
  // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
  const std::string_view stat(bytes.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string_view::npos || name_end + 4 >= stat.size()) return false;
  const std::string_view name = stat.substr(0, name_end).substr(stat.find('(') + 1);
  return pid_at(stat.substr(name_end + 4)) == ::getpid() && name != "berthd" &&
         name != "berth-keeper";
}

// Says whether there were any. Signal 0 only looks.
bool signal_children(int signal) {
  const Fd proc(::open("/proc", O_RDONLY | O_DIRECTORY));
  alignas(dirent64) std::array<char, 8192> entries{};
  bool any = false;
  for (ssize_t size = 0; (size = ::getdents64(proc.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const char* name = entry->d_name;
      const pid_t pid = pid_at(name);
      if (pid <= 0 || !is_child_to_end(proc.get(), name)) continue;
      // The group that a child leads gets the same chance to clean up.
      const bool sent =
          (signal == SIGTERM && ::kill(-pid, signal) == 0) || ::kill(pid, signal) == 0;
      any = any || sent;
    }
  }
  return any;
}

// Reports the program's exit, and says whether any child is left.
bool reap(pid_t program) {
  std::optional<int> code;
  int status = 0;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, &status, WNOHANG)) > 0) {
    if (pid == program) code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  if (code) {
    const bool left_others = pid == 0 && signal_children(0);
    const Reaper::Exit exit{*code, left_others};
    ::send(kLink, &exit, sizeof exit, MSG_NOSIGNAL);
    return left_others;
  }
  return pid == 0;
}

[[noreturn]] void watch(pid_t program, int link) {
  ::prctl(PR_SET_NAME, "berth-reaper");
  ::dup2(link, kLink);
  close_from(kLink + 1);
  sigset_t exits;
  ::sigemptyset(&exits);
  ::sigaddset(&exits, SIGCHLD);
  const int exited = ::signalfd(-1, &exits, SFD_NONBLOCK);
  std::optional<Millis> ending_since;
  while (reap(program)) {
    if (ending_since) {
      const Millis taken = now().steady - *ending_since;
      if (!signal_children(taken < kGraceMillis ? 0 : SIGKILL) || taken > kMaxEndingMillis) break;
    }
    std::array<pollfd, 2> watched{{{exited, POLLIN, 0}, {ending_since ? -1 : kLink, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), ending_since ? kSweepMillis : -1);
    signalfd_siginfo info{};
    while (::read(exited, &info, sizeof info) > 0) continue;
    if (watched[1].revents != 0) {
      ending_since = now().steady;
      signal_children(SIGTERM);
    }
  }
  ::_exit(0);
}

// Returns only in the process that is to become the program.
bool fork_program(int link) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return false;
  const pid_t program = ::fork();
  if (program > 0) watch(program, link);
  return program == 0 && ::setsid() >= 0;
}

}  // namespace

Result<std::unique_ptr<Reaper>> Reaper::start(Spawn spec) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return errno_failure("start " + spec.argv.at(0));
  }
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  spec.new_session = true;
  spec.after_fork = [&] { return fork_program(theirs.get()); };
  const auto pid = spawn(spec);
  BERTH_TRY(pid);
  return std::make_unique<Reaper>(*pid, std::move(ours));
}

Reaper::~Reaper() {
  end();
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
}

std::optional<Reaper::Exit> Reaper::next() const {
  Exit exit;
  ssize_t size = 0;
  while ((size = ::recv(link_.get(), &exit, sizeof exit, MSG_WAITALL)) < 0 && errno == EINTR)
    continue;
  if (size != sizeof exit) return std::nullopt;
  return exit;
}

void Reaper::end() const {
  ::shutdown(link_.get(), SHUT_WR);
  ::kill(pid_, SIGCONT);  // The program may have stopped its parent.
}

}  // namespace berth::io
