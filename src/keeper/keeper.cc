#include "keeper.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "child.h"
#include "connection.h"
#include "io/socket.h"
#include "io/system.h"
#include "keeper/folder.h"
#include "reviver.h"

namespace berth::keeper {
namespace {

constexpr std::size_t kReadBytes = 256 * kKiB;
// The daemon raises its own limit, but programs that use select() break above this one.
constexpr rlim_t kAgentOpenFiles = 1024;
// How often to look for our files where the kernel cannot report their removal.
constexpr Millis kLookMillis = 10'000;

// Raises SIGIO when a file leaves the folder; empty if the kernel cannot. inotify would do, but a
// user has only 128 instances of it.
io::Fd watch_for_removal(const Folder& folder) {
  io::Fd fd(::open(folder.path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::fcntl(fd.get(), F_NOTIFY, DN_DELETE | DN_MULTISHOT) != 0) return {};
  return fd;
}

class Keeper {
 public:
  Keeper(Inheritance inheritance, io::Fd signals)
      : folder_(inheritance.paths, inheritance.name),
        lock_(std::move(inheritance.lock)),
        listener_(std::move(inheritance.listener)),
        signals_(std::move(signals)),
        watch_(watch_for_removal(folder_)),
        child_(inheritance.agent, Tree(inheritance.paths.state, inheritance.name)),
        reviver_(inheritance.paths, now_) {}

  void run() {
    leave_if_abandoned();
    while (!leaving_ || !child_.exit()) pass();
    if (released_) folder_.remove();
  }

 private:
  void pass();
  int timeout_millis() const;
  void take_signals();
  void leave();
  void leave_if_abandoned();
  void accept();
  bool receive(Connection& connection);
  void send(Connection& connection);

  Millis now_ = io::now().steady;
  Folder folder_;
  io::Fd lock_;
  io::Fd listener_;
  io::Fd signals_;
  io::Fd watch_;
  Child child_;
  Reviver reviver_;
  io::Fd socket_;  // Of the connection.
  std::optional<Connection> connection_;
  bool leaving_ = false;  // Exit as soon as the tree has ended, and report nothing more.
  bool released_ = false;
};

void Keeper::pass() {
  const Child::Polls pipes = child_.polls();
  pollfd daemon{socket_.get(), POLLIN, 0};
  if (connection_ && connection_->has_unsent() && !leaving_) daemon.events |= POLLOUT;
  std::array<pollfd, 6> polls{{pipes[0],
                               pipes[1],
                               pipes[2],
                               {signals_.get(), POLLIN, 0},
                               daemon,
                               {listener_.get(), POLLIN, 0}}};
  const int ready = ::poll(polls.data(), polls.size(), timeout_millis());
  now_ = io::now().steady;

  child_.advance({polls[0], polls[1], polls[2]}, now_);
  if (polls[3].revents != 0) take_signals();
  // Before accepting, so that the last words of a daemon that has been replaced still count.
  if (connection_ && (polls[4].revents & ~POLLOUT) != 0 && !receive(*connection_)) {
    connection_.reset();
    socket_ = io::Fd();
    reviver_.disconnected(now_);
  }
  if (polls[5].revents != 0) accept();
  if (ready == 0 && !watch_) leave_if_abandoned();
  if (leaving_) return;
  if (connection_) send(*connection_);
  reviver_.advance(now_);
}

int Keeper::timeout_millis() const {
  std::optional<Millis> soonest = child_.deadline();
  const auto consider = [&](std::optional<Millis> time) {
    if (time && !leaving_) soonest = std::min(*time, soonest.value_or(*time));
  };
  consider(reviver_.deadline());
  if (!watch_) consider(now_ + kLookMillis);
  return soonest ? static_cast<int>(std::max<Millis>(*soonest - io::now().steady, 0)) : -1;
}

void Keeper::take_signals() {
  signalfd_siginfo signal{};
  while (::read(signals_.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGCHLD) child_.reap(now_);
    if (signal.ssi_signo == SIGIO) leave_if_abandoned();
    // As in a shutdown. With no exit reported, the turn reads as lost and not as failed.
    if (signal.ssi_signo == SIGTERM) leave();
  }
}

void Keeper::leave() {
  leaving_ = true;
  child_.end_tree(now_);
}

// Without its files no daemon can ever find this keeper again.
void Keeper::leave_if_abandoned() {
  struct stat status{};
  if (::fstat(lock_.get(), &status) == 0 && status.st_nlink == 0) leave();
}

void Keeper::accept() {
  auto socket = io::accept_from(listener_.get());
  if (!socket || !*socket) return;
  socket_ = std::move(*socket);
  connection_.emplace(child_.input(), child_.output(), child_.exit());
  reviver_.connected(now_);
}

// False if the connection is over.
bool Keeper::receive(Connection& connection) {
  std::string bytes;
  if (!io::read_some(socket_.get(), bytes, kReadBytes)) return false;
  const bool is_sound = connection.receive(bytes);
  child_.feed();
  if (connection.ends_tree()) child_.end_tree(now_);
  if (connection.is_released()) leaving_ = released_ = true;
  return is_sound;
}

void Keeper::send(Connection& connection) {
  for (auto bytes = connection.outgoing(); !bytes.empty(); bytes = connection.outgoing()) {
    // A broken socket is left for `receive` to find, after whatever the daemon still sent.
    connection.sent(io::send_some(socket_.get(), bytes).value_or(0));
    if (connection.has_unsent()) return;
  }
}

Result<io::Fd> take_over_signals() {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGIO, SIGTERM}) ::sigaddset(&signals, signal);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  io::Fd fd(::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!fd) return io::errno_failure("watch for signals");
  return fd;
}

}  // namespace

Result<> keep(Inheritance inheritance) {
  auto signals = take_over_signals();
  BERTH_TRY(signals);
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) return io::errno_failure("become a subreaper");
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::min(limit.rlim_max, kAgentOpenFiles);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  // Left alone, malloc raises this threshold and then keeps the memory of a burst for good.
  ::mallopt(M_MMAP_THRESHOLD, Output::kBlockBytes / 2);
  // If this fails, a reboot during the launch is taken for a launch that never began.
  if (io::write_all(inheritance.lock.get(), "\n")) ::fsync(inheritance.lock.get());
  inheritance.agent.environment[kMarker] = inheritance.name;
  Tree(inheritance.paths.state, inheritance.name).mark();
  Keeper keeper(std::move(inheritance), std::move(*signals));
  keeper.run();
  return {};
}

}  // namespace berth::keeper
