#include "child.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "io/file.h"
#include "io/socket.h"

namespace berth::keeper {
namespace {

constexpr Millis kGraceMillis = 1000;
constexpr Millis kKillAgainMillis = 50;

// Older bytes are dropped.
constexpr std::size_t kMaxStderrTailBytes = 8 * kKiB;

constexpr std::size_t kPipeBytes = 64 * kKiB;  // What a pipe holds by default.
constexpr std::size_t kMaxPipeBytes = kMiB;    // And if the agent has enlarged it.

// After this many small reads in quick succession, the pipes are left to fill between reads.
constexpr int kBurstReads = 8;
constexpr Millis kPauseMillis = 2;

}  // namespace

Child::Child(const Agent& agent, Tree tree) : tree_(std::move(tree)) {
  if (const auto started = start(agent); !started) {
    exit_ = Exit{.stderr_tail = started.error().message};
  }
}

Result<> Child::start(const Agent& agent) {
  if (agent.argv.empty()) return fail(ErrorKind::invalid, "the agent's command is empty");
  if (!io::is_folder(agent.cwd)) {
    return fail(ErrorKind::not_found, "the folder " + agent.cwd + " does not exist");
  }
  auto pipes = io::make_standard_pipes();
  BERTH_TRY(pipes);
  // In a Unix session of its own, an agent that signals its process group misses the keeper.
  const auto pid = io::spawn({.argv = agent.argv,
                              .environment = agent.environment,
                              .cwd = agent.cwd,
                              .traits = agent.traits,
                              .fds = pipes->childs_ends(),
                              .new_session = true,
                              .die_with_parent = true});
  BERTH_TRY(pid);
  pid_ = *pid;
  stdin_ = std::move(pipes->input.write);
  stdout_ = std::move(pipes->output.read);
  stderr_ = std::move(pipes->errors.read);
  for (const int fd : {stdin_.get(), stdout_.get(), stderr_.get()}) io::set_non_blocking(fd);
  return {};
}

Child::Polls Child::polls() const {
  return {{{input_.empty() ? -1 : stdin_.get(), POLLOUT, 0},
           {paused_until_ || output_.full() ? -1 : stdout_.get(), POLLIN, 0},
           {paused_until_ ? -1 : stderr_.get(), POLLIN, 0}}};
}

std::optional<Millis> Child::deadline() const {
  // A pause is so short that a kill can wait for it.
  return paused_until_ ? paused_until_ : earliest(kill_at_, give_up_at_);
}

void Child::advance(const Polls& ready, Millis now) {
  if (exit_) return;
  if (paused_until_ && now >= *paused_until_) paused_until_.reset();
  if (ready[0].revents != 0) feed();
  std::size_t bytes_read = 0;
  if (ready[1].revents != 0) bytes_read += read_stdout(kPipeBytes);
  if (ready[2].revents != 0) bytes_read += read_stderr(kPipeBytes);
  if (bytes_read > 0) pace(bytes_read, now);
  // An agent that closes its output can never answer again. It gets a moment to exit by itself.
  if (!stdout_ && !kill_at_ && !give_up_at_) give_up_at_ = now + kGraceMillis;
  if (give_up_at_ && now >= *give_up_at_ && !kill_at_) {
    end_tree(now);
    ending_.requested = false;
    if (exit_) exit_->requested = false;
  }
  if (kill_at_ || exit_) give_up_at_.reset();
  if (kill_at_ && now >= *kill_at_) {
    kill_at_ = now + kKillAgainMillis;
    if (!tree_.signal_descendants(SIGKILL)) finish();
  }
}

void Child::reap(Millis now) {
  int status = 0;
  pid_t pid = 0;
  while ((pid = ::waitpid(-1, &status, WNOHANG)) > 0) {
    if (pid != pid_) continue;
    pid_ = 0;
    if (WIFEXITED(status)) ending_.code = WEXITSTATUS(status);
    if (WIFSIGNALED(status)) ending_.signal = WTERMSIG(status);
  }
  if (exit_ || pid_ != 0) return;
  // A subreaper without children has no descendants, which usually saves the walk.
  const bool childless = pid < 0;
  if (childless || (kill_at_ && !tree_.signal_descendants(0))) {
    finish();
  } else {
    end_tree(now);
  }
}

void Child::end_tree(Millis now) {
  if (exit_ || kill_at_) return;
  ending_.requested = pid_ != 0;
  kill_at_ = now + kGraceMillis;
  if (!tree_.signal_descendants(SIGTERM)) finish();
}

// Once the agent has closed its input, writes are dropped and count as written.
void Child::feed() {
  while (!input_.empty()) {
    const std::string_view bytes = input_.next();
    const ssize_t size = stdin_ ? ::write(stdin_.get(), bytes.data(), bytes.size())
                                : static_cast<ssize_t>(bytes.size());
    if (size < 0 && errno == EAGAIN) return;
    if (size < 0 && errno != EINTR) stdin_ = io::Fd();
    if (size >= 0) input_.fed(static_cast<std::size_t>(size));
  }
}

std::size_t Child::read_stdout(std::size_t max_bytes) {
  std::string bytes;
  if (!io::read_some(stdout_.get(), bytes, max_bytes)) stdout_ = io::Fd();
  output_.append(bytes);
  return bytes.size();
}

std::size_t Child::read_stderr(std::size_t max_bytes) {
  std::string bytes;
  if (!io::read_some(stderr_.get(), bytes, max_bytes)) stderr_ = io::Fd();
  std::string& tail = ending_.stderr_tail;
  tail.append(bytes, bytes.size() - std::min(bytes.size(), kMaxStderrTailBytes));
  tail.erase(0, tail.size() - std::min(tail.size(), kMaxStderrTailBytes));
  return bytes.size();
}

// Reading each tiny chunk by itself would wake the keeper and the daemon once per chunk. A lone
// chunk is never delayed, and neither is an agent that fills its pipe.
void Child::pace(std::size_t bytes_read, Millis now) {
  const bool quick = now - last_read_ <= 2 * kPauseMillis;
  quick_reads_ = quick ? std::min(quick_reads_ + 1, kBurstReads) : 0;
  last_read_ = now;
  if (quick_reads_ == kBurstReads && bytes_read < kPipeBytes / 4)
    paused_until_ = now + kPauseMillis;
}

void Child::finish() {
  // Take what the pipes hold, even into a full buffer. Their end may never come, since a process
  // outside the tree can have been handed a copy.
  read_stdout(kMaxPipeBytes);
  read_stderr(kMaxPipeBytes);
  stdin_ = io::Fd();
  stdout_ = io::Fd();
  stderr_ = io::Fd();
  feed();
  paused_until_.reset();
  kill_at_.reset();
  give_up_at_.reset();
  exit_ = std::move(ending_);
}

}  // namespace berth::keeper
