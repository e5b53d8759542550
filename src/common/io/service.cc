#include "io/service.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <csignal>

#include "base/limits.h"
#include "io/traits.h"

namespace berth::io {
namespace {

// A signal handler can reach nothing but globals.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::array<char, PATH_MAX> crash_path;
std::array<char, 128> crash_note;
volatile std::size_t crash_note_size = 0;
std::array<char, 64 * kKiB> crash_stack;  // The crash may be a stack overflow.
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void on_crash(int signal, siginfo_t* info, void*) {
  const bool is_ours = info->si_code > 0 || info->si_pid == ::getpid();
  if (is_ours && crash_note_size > 0) {
    const int fd = ::open(crash_path.data(), O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
    [[maybe_unused]] const ssize_t written = ::write(fd, crash_note.data(), crash_note_size);
  }
  static_cast<void>(std::raise(signal));
}

// Since Linux 6.12, the thread with the shorter slice goes first. Older kernels ignore it.
constexpr std::uint64_t kShortestSliceNanos = 100'000;
constexpr std::uint64_t kLongestSliceNanos = 100'000'000;
constexpr std::uint64_t kResetOnFork = 1;

void schedule(std::uint32_t policy, std::uint64_t flags, std::uint64_t slice_nanos) {
  // The kernel's sched_attr, which glibc lacks before 2.41.
  const struct {
    std::uint32_t size;
    std::uint32_t policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_nanos;
    std::array<std::uint64_t, 2> unused;
  } attributes{sizeof attributes, policy, flags, ::getpriority(PRIO_PROCESS, 0), 0,
               slice_nanos,       {}};
  ::syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

void become_service() {
  shed_traits();
  for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ})
    static_cast<void>(std::signal(signal, SIG_IGN));
  // Else each pass of a burst gives its buffers back to the kernel, and the next faults them in.
  ::mallopt(M_MMAP_THRESHOLD, kMiB);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kMiB);
}

void go_first() { schedule(SCHED_OTHER, kResetOnFork, kShortestSliceNanos); }
void give_way() { schedule(SCHED_BATCH, 0, kLongestSliceNanos); }

void close_stderr() {
  const Fd null(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  ::dup2(null.get(), STDERR_FILENO);
}

void record_crashes_in(const std::string& path) {
  path.copy(crash_path.data(), crash_path.size() - 1);
  const stack_t stack{.ss_sp = crash_stack.data(), .ss_flags = 0, .ss_size = crash_stack.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    ::sigaction(signal, &action, nullptr);
  }
}

void set_crash_note(std::string_view subject, std::uint64_t number) {
  constexpr std::size_t kRoomForNumber = 22;
  char* end = crash_note.data();
  end += subject.copy(end, crash_note.size() - kRoomForNumber);
  *end++ = ' ';
  end = std::to_chars(end, &crash_note.back(), number).ptr;
  *end++ = '\n';
  crash_note_size = subject.empty() ? 0 : static_cast<std::size_t>(end - crash_note.data());
}

Fd watch_names_in(const std::string& folder) {
  Fd fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const bool watches =
      fd && ::inotify_add_watch(fd.get(), folder.c_str(), IN_DELETE | IN_MOVE | IN_MOVE_SELF) >= 0;
  return watches ? std::move(fd) : Fd();
}

std::vector<Fd> spare_descriptors(std::size_t count) {
  std::vector<Fd> spares;
  while (spares.size() < count) {
    if (!spares.emplace_back(::open("/", O_PATH | O_CLOEXEC))) return {};
  }
  return spares;
}

int process_id() { return ::getpid(); }

}  // namespace berth::io
