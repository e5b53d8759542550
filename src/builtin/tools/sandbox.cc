#include "tools/sandbox.h"

#include <sys/wait.h>

#include <cerrno>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "io/file.h"
#include "io/sandbox.h"
#include "io/socket.h"

namespace berth::tools {

Result<io::Fd> confine(const api::Confinement& sandbox, io::Spawn& spawn) {
  const auto bwrap = io::find_system_program("bwrap");
  if (!bwrap) return not_found("program", "the sandbox needs bwrap; install bubblewrap");
  auto filter = io::socket_filter();
  BERTH_TRY(filter);
  std::vector<std::string> argv{*bwrap,       "--unshare-all",
                                "--cap-drop", "ALL",
                                "--seccomp",  std::to_string(spawn.fds.size()),
                                "--ro-bind",  "/",
                                "/",          "--dev",
                                "/dev",       "--proc",
                                "/proc"};
  spawn.fds.push_back(filter->get());
  if (sandbox.network) argv.emplace_back("--share-net");
  // In the order of their paths, so that each folder is mounted before what is in it.
  std::map<std::string, std::vector<std::string>> mounts;
  for (const std::string& path : sandbox.writable) mounts[path] = {"--bind-try", path, path};
  for (const std::string& path : sandbox.read_only) mounts[path] = {"--ro-bind-try", path, path};
  std::vector<std::string> last;
  for (const std::string& path : sandbox.hidden) {
    if (io::is_folder(path)) {
      mounts[path] = {"--tmpfs", path};
      last.insert(last.end(), {"--remount-ro", path});
    } else if (io::exists(path)) {
      mounts[path] = {"--ro-bind", "/dev/null", path};
    }
  }
  for (const auto& mount : mounts)
    argv.insert(argv.end(), mount.second.begin(), mount.second.end());
  argv.insert(argv.end(), last.begin(), last.end());
  argv.insert(argv.end(), {"--chdir", io::real_path(spawn.cwd), "--"});
  spawn.argv.insert(spawn.argv.begin(), argv.begin(), argv.end());
  for (const std::string& name : sandbox.secrets) spawn.environment.erase(name);
  spawn.environment["TMPDIR"] = sandbox.temporary;
  return filter;
}

Result<> try_out(const api::Confinement& sandbox, const std::string& cwd) {
  auto errors = io::make_pipe();
  BERTH_TRY(errors);
  io::Spawn spawn{.argv = {"/bin/sh", "-c", ":"}, .cwd = cwd, .fds = {-1, -1, errors->write.get()}};
  const auto filter = confine(sandbox, spawn);
  BERTH_TRY(filter);
  const auto pid = io::spawn(spawn);
  BERTH_TRY(pid);
  int status = 1;
  while (::waitpid(*pid, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return {};
  std::string said;
  io::set_non_blocking(errors->read.get());
  io::read_some(errors->read.get(), said, kKiB);
  return fail(ErrorKind::unsupported,
              "the sandbox cannot be enforced here; mend that, or give --sandbox none: " +
                  headline(repair_utf8(said), kKiB));
}

}  // namespace berth::tools
