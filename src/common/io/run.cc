#include "io/run.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "io/identity.h"
#include "io/socket.h"
#include "io/system.h"

namespace berth::io {
namespace {

constexpr std::size_t kMaxErrorsBytes = 4 * kKiB;
constexpr std::size_t kChunkBytes = 64 * kKiB;

constexpr int kTermGraceMillis = 2000;

struct Pipes : StandardPipes {
  Pipe stopped;
};

// Whether it read any.
bool drain(Fd& fd, std::string& into) {
  const auto bytes = fd ? read_some(fd.get(), into, kChunkBytes) : std::nullopt;
  if (!bytes) fd = Fd();
  return bytes.value_or(0) > 0;
}

Result<> exchange(const Errand& errand, Pipes& pipes, const Fd& process, Ran& ran) {
  const Millis deadline = now().steady + errand.timeout;
  std::string_view input = errand.input;
  while (true) {
    if (input.empty()) pipes.input.write = Fd();
    const bool is_over = !process || has_ended(process);
    const bool has_more = static_cast<int>(drain(pipes.output.read, ran.output)) +
                              static_cast<int>(drain(pipes.errors.read, ran.errors)) >
                          0;
    ran.errors.resize(std::min(ran.errors.size(), kMaxErrorsBytes));
    if (errand.on_output) errand.on_output(ran.output);
    if (ran.output.size() > errand.max_output_bytes) {
      return fail(
          ErrorKind::too_large,
          "it printed more than " + std::to_string(errand.max_output_bytes / kMiB) + " MiB");
    }
    if (is_over && !has_more) return {};
    const Millis left = deadline - now().steady;
    if (left <= 0)
      return fail(ErrorKind::busy,
                  "it took more than " + std::to_string(errand.timeout / 1000) + " s");
    std::array<pollfd, 5> watched{{{pipes.stopped.read.get(), POLLIN, 0},
                                   {pipes.input.write.get(), POLLOUT, 0},
                                   {pipes.output.read.get(), POLLIN, 0},
                                   {pipes.errors.read.get(), POLLIN, 0},
                                   {process.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), is_over ? 0 : static_cast<int>(left));
    if (watched[0].revents != 0) return fail(ErrorKind::busy, "it was stopped");
    if (watched[1].revents == 0) continue;
    const ssize_t written = ::write(pipes.input.write.get(), input.data(), input.size());
    if (written >= 0 || errno != EAGAIN)
      input.remove_prefix(written < 0 ? input.size() : static_cast<std::size_t>(written));
  }
}

}  // namespace

Result<Ran> run(Errand errand, const std::stop_token& stop) {
  const std::string name = errand.argv.at(0);
  if (stop.stop_requested()) return fail(ErrorKind::busy, name + " was stopped before it began");
  const auto program = find_program(name, errand.environment, errand.cwd);
  if (!program) return not_found("program", "cannot find " + name + " on the PATH; install it");
  errand.argv[0] = *program;
  auto standard = make_standard_pipes();
  BERTH_TRY(standard);
  auto stopped = make_pipe();
  BERTH_TRY(stopped);
  Pipes pipes{std::move(*standard), std::move(*stopped)};
  std::vector<int> fds = pipes.childs_ends();
  if (errand.lock >= 0) {
    // A shell holds it, since what the program leaves running must not.
    errand.argv.insert(errand.argv.begin(),
                       {"/bin/sh", "-c", R"(trap : TERM; ("$@" 3>&-); exit $?)", "sh"});
    fds.push_back(errand.lock);
  }
  const auto pid = spawn({.argv = errand.argv,
                          .environment = errand.environment,
                          .cwd = errand.cwd,
                          .traits = errand.traits,
                          .fds = std::move(fds),
                          .new_session = true});
  BERTH_TRY(pid);
  for (Fd* theirs : {&pipes.input.read, &pipes.output.write, &pipes.errors.write}) *theirs = Fd();
  for (const Fd* ours : {&pipes.input.write, &pipes.output.read, &pipes.errors.read})
    set_non_blocking(ours->get());

  const std::stop_callback on_stop(stop, [&] { (void)write_all(pipes.stopped.write.get(), "."); });
  Ran ran;
  const Fd process = watch_process(*pid, identity_of(*pid));
  const Result<> exchanged = exchange(errand, pipes, process, ran);
  if (!exchanged) {
    // git, for one, undoes a half-made checkout on SIGTERM.
    ::kill(-*pid, SIGTERM);
    pollfd ended{process.get(), POLLIN, 0};
    ::poll(&ended, 1, kTermGraceMillis);
    ::kill(-*pid, SIGKILL);
  }
  int status = 0;
  while (::waitpid(*pid, &status, 0) < 0 && errno == EINTR) {
  }
  if (!exchanged)
    return fail(exchanged.error().kind, name + " was ended: " + exchanged.error().message);
  constexpr int kSignalled = 128;
  ran.code = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalled + WTERMSIG(status);
  return ran;
}

}  // namespace berth::io
