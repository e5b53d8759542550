#include "io/sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "io/process.h"

namespace berth::io {

std::optional<std::string> find_system_program(const std::string& name) {
  return find_program(name, {{"PATH", "/usr/local/bin:/usr/bin:/bin"}}, "/");
}

bool has_namespaces() {
  const pid_t child = ::fork();
  if (child == 0) {
    // Where AppArmor restricts them, the first succeeds for any program, and only bubblewrap's own
    // profile allows the rest.
    ::_exit(::unshare(CLONE_NEWUSER) == 0 || ::unshare(CLONE_NEWNS) == 0 ? 0 : 1);
  }
  int status = 1;
  while (child > 0 && ::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}

Result<Fd> socket_filter() {
#ifdef __aarch64__
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#else
  constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#endif
  constexpr std::uint32_t kFirstX32Call = 0x40000000;
  constexpr auto kLoad = BPF_LD | BPF_W | BPF_ABS;
  constexpr auto kIfEqual = BPF_JMP | BPF_JEQ | BPF_K;
  // A jump counts the instructions that it passes over. A ring could make sockets unseen.
  const std::array<sock_filter, 10> program{{{kLoad, 0, 0, offsetof(seccomp_data, arch)},
                                             {kIfEqual, 0, 7, kArchitecture},
                                             {kLoad, 0, 0, offsetof(seccomp_data, nr)},
                                             {BPF_JMP | BPF_JGE | BPF_K, 5, 0, kFirstX32Call},
                                             {kIfEqual, 4, 0, SYS_io_uring_setup},
                                             {kIfEqual, 0, 2, SYS_socket},
                                             {kLoad, 0, 0, offsetof(seccomp_data, args)},
                                             {kIfEqual, 1, 0, AF_UNIX},
                                             {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
                                             {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM}}};
  Fd file(::memfd_create("berth-filter", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), program.data(), sizeof program, 0) != sizeof program)
    return errno_failure("make the sandbox's filter");
  return file;
}

void conceal(bool (*is_secret)(const std::string& name)) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    char* const equals = std::strchr(*entry, '=');
    if (equals != nullptr && is_secret({*entry, equals}))
      std::fill_n(equals + 1, std::strlen(equals + 1), '\0');
  }
  ::prctl(PR_SET_DUMPABLE, 0);
}

bool is_root() { return ::geteuid() == 0; }

}  // namespace berth::io
