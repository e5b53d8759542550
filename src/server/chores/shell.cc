#include "chores/shell.h"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <thread>

#include "base/text.h"
#include "git/untouched.h"
#include "io/file.h"
#include "io/socket.h"
#include "io/system.h"
#include "keeper/reaper.h"

namespace berth::daemon::chores {
namespace {

// Past this the log gets only the tail.
constexpr std::size_t kMaxLoggedBytes = kMiB;
constexpr std::size_t kMaxTailBytes = 16 * kKiB;
// Output that comes this close together is one event.
constexpr int kGatherMillis = 200;
constexpr auto kLockRetry = std::chrono::milliseconds(50);

class Log {
 public:
  Log(const Site& site, const std::string& name) : site_(site), name_(name) {}

  // Returns whether more may come.
  bool read(int fd) {
    std::string bytes;
    const bool is_open = io::read_some(fd, bytes, kMaxTailBytes).has_value();
    tail_ += bytes;
    tail_.erase(0, tail_.size() - std::min(tail_.size(), kMaxTailBytes));
    total_ += bytes.size();
    if (total_ <= kMaxLoggedBytes) untold_ += bytes;
    is_drained_ = bytes.empty();
    return is_open;
  }

  bool is_drained() const { return is_drained_; }

  void tell_lines() {
    const Millis now = io::now().steady;
    if (now < told_at_ + kGatherMillis && untold_.size() < kMaxTailBytes) return;
    const std::size_t end =
        untold_.size() < 2 * kMaxTailBytes ? untold_.rfind('\n') + 1 : untold_.size();
    if (end == 0) return;
    tell(untold_.substr(0, end));
    untold_.erase(0, end);
    told_at_ = now;
  }

  std::string finish() const {
    tell(untold_);
    if (total_ > kMaxLoggedBytes)
      tell(fmt::format("[{} bytes in all, which end with:]\n{}", total_, tail_));
    return repair_utf8(tail_);
  }

 private:
  void tell(const std::string& text) const {
    if (!text.empty()) site_.tell({repair_utf8(text), name_});
  }

  const Site& site_;
  const std::string& name_;
  std::string untold_;
  std::string tail_;
  std::size_t total_ = 0;
  Millis told_at_ = 0;
  bool is_drained_ = true;
};

Result<Finish> watch(const Site& site, const io::Spawn& spec, io::Pipe output,
                     const std::string& name, std::optional<Millis> timeout) {
  auto reaper = keeper::Reaper::start(spec);
  BERTH_TRY(reaper);
  output.write = io::Fd();
  io::set_non_blocking(output.read.get());
  const Millis began = io::now().steady;
  Log log(site, name);
  std::array<pollfd, 2> watched{{{(*reaper)->fd(), POLLIN, 0}, {output.read.get(), POLLIN, 0}}};
  bool is_late = false;
  while (watched[0].revents == 0 && !site.user.stop.stop_requested() && !is_late) {
    ::poll(watched.data(), watched.size(), kGatherMillis);
    if (watched[1].revents != 0 && !log.read(output.read.get())) watched[1].fd = -1;
    log.tell_lines();
    is_late = timeout && io::now().steady > began + *timeout;
  }
  const auto exit = watched[0].revents != 0 ? (*reaper)->next() : std::nullopt;
  reaper->reset();
  while (log.read(output.read.get()) && !log.is_drained()) continue;
  std::string tail = log.finish();
  if (exit) return Finish{exit->code, std::move(tail)};
  return fail(ErrorKind::busy,
              is_late ? fmt::format("the {} was ended after {} s", name, timeout.value_or(0) / 1000)
                      : fmt::format("the {} was stopped", name));
}

}  // namespace

Result<io::Fd> await_lock(const Site& site, const std::string& name, const std::string& notice) {
  BERTH_TRY(io::make_folder(site.paths.chores()));
  for (bool is_first = true; !site.user.stop.stop_requested(); is_first = false) {
    auto lock = io::try_lock(site.paths.chores() + "/" + name);
    if (lock || lock.error().kind != ErrorKind::busy) return lock;
    if (is_first && !notice.empty()) site.tell({notice});
    std::this_thread::sleep_for(kLockRetry);
  }
  return fail(ErrorKind::busy, "it was stopped");
}

Result<io::Fd> take_over(Site& site) {
  auto lock = await_lock(site, site.session, "");
  if (lock) site.user.lock = lock->get();
  return lock;
}

Result<Finish> run_command(const Site& site, const core::Worktree& worktree,
                           const std::string& name, const std::string& command,
                           std::optional<Millis> timeout) {
  git::User unstoppable = site.user;
  unstoppable.stop = {};
  const git::Git git(unstoppable, worktree.folder);
  const auto touched = git::Touched::in(git);
  BERTH_TRY(touched);
  auto output = io::make_pipe();
  BERTH_TRY(output);
  io::Spawn spec{.argv = {"/bin/sh", "-c", command},
                 .environment = git.errand({}).environment,
                 .cwd = worktree.folder,
                 .traits = site.user.traits,
                 .fds = {-1, output->write.get(), output->write.get(), site.user.lock}};
  spec.environment.erase("GIT_OPTIONAL_LOCKS");
  spec.environment["PWD"] = worktree.folder;
  spec.environment["BERTH_PORT"] = std::to_string(site.worktree.port);
  spec.environment["BERTH_CHECKOUT"] = worktree.checkout;
  site.tell({fmt::format("Running the {}: {}", name, command)});
  auto finish = watch(site, spec, std::move(*output), name, timeout);
  BERTH_TRY(git::note_untouched(git, touched->paths()));
  return finish;
}

}  // namespace berth::daemon::chores
