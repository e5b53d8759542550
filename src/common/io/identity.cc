#include "io/identity.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/limits.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::io {

std::optional<Process> Process::read(pid_t pid) {
  const std::string stat =
      read_file("/proc/" + std::to_string(pid) + "/stat", 4 * kKiB).value_or("");
  // The second field is the program's name in parentheses, and may itself hold anything.
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto field = [&](int number) {  // As proc(5) numbers them.
    std::size_t at = name_end;
    for (int i = 2; i < number; ++i) at = stat.find(' ', at) + 1;
    return stat.c_str() + at;
  };
  const auto integer = [&](int number) { return std::strtoll(field(number), nullptr, 10); };
  constexpr long long kExitingFlag = 4;
  // A process whose first thread has exited shows as a zombie while the others run.
  return Process{.pid = pid,
                 .parent = static_cast<pid_t>(integer(4)),
                 .group = static_cast<pid_t>(integer(5)),
                 .started = integer(22),
                 .dead = *field(3) == 'Z' && integer(20) <= 1,
                 .being_killed = (integer(9) & kExitingFlag) != 0 && integer(52) == SIGKILL};
}

Millis Process::start_time() const {
  timespec since_boot{};
  ::clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return now().wall - (since_boot.tv_sec * 1000) + (started * 1000 / ::sysconf(_SC_CLK_TCK));
}

std::int64_t process_clock() {
  timespec since_boot{};
  ::clock_gettime(CLOCK_BOOTTIME, &since_boot);
  const std::int64_t per_second = ::sysconf(_SC_CLK_TCK);
  return (since_boot.tv_sec * per_second) + (since_boot.tv_nsec * per_second / 1'000'000'000);
}

std::string identity_of(int pid) {
  const auto process = Process::read(pid);
  if (!process) return "";
  return read_file("/proc/sys/kernel/random/boot_id", kKiB).value_or("") +
         std::to_string(process->started);
}

std::string cgroup_of(int pid) {
  constexpr std::size_t kMaxBytes = 65536;
  return read_file("/proc/" + std::to_string(pid) + "/cgroup", kMaxBytes).value_or("");
}

Fd watch_process(int pid, const std::string& identity) {
  Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
  // Checked afterwards, so that the pid cannot change hands in between.
  return process && identity_of(pid) == identity ? std::move(process) : Fd();
}

bool has_ended(const Fd& process) {
  pollfd state{process.get(), POLLIN, 0};
  return !process || ::poll(&state, 1, 0) > 0;
}

}  // namespace berth::io
