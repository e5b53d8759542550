#include "tools/job.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "io/socket.h"
#include "io/system.h"
#include "tools/sandbox.h"

namespace berth::tools {
namespace {

// Of output that nobody has read, what lies between these is dropped.
constexpr std::size_t kMaxHeadBytes = 4 * kMiB;
constexpr std::size_t kMaxTailBytes = 512 * kKiB;
// What one call gives to `on_output`. Its outcome still has the end.
constexpr std::size_t kMaxStreamedBytes = kMiB;
constexpr std::size_t kMaxPipeBytes = kMiB;

// All but a last character that may be unfinished.
std::size_t finished_size(std::string_view bytes) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, bytes.size()); ++back) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - back]);
    if ((byte & 0xC0) == 0x80) continue;
    const std::size_t needed = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
    return needed > back ? bytes.size() - back : bytes.size();
  }
  return bytes.size();
}

}  // namespace

void Capture::append(std::string_view text) {
  if (tail_.empty()) {
    const std::string_view start = prefix_within(text, kMaxHeadBytes - head_.size());
    head_ += start;
    text.remove_prefix(start.size());
  }
  tail_ += text;
  if (tail_.size() <= 2 * kMaxTailBytes) return;
  const std::size_t extra = tail_.size() - suffix_within(tail_, kMaxTailBytes).size();
  tail_.erase(0, extra);
  dropped_ += extra;
}

std::string Capture::take() {
  Capture all = std::exchange(*this, {});
  if (all.dropped_ > 0) all.head_ += fmt::format("\n[{} bytes were dropped here.]\n", all.dropped_);
  return std::move(all.head_) + all.tail_;
}

Result<std::unique_ptr<Job>> Job::start(const Workspace& workspace, const std::string& command,
                                        std::optional<Millis> timeout, bool is_confined) {
  auto output = io::make_pipe();
  BERTH_TRY(output);
  const std::string shell =
      io::find_program("bash", workspace.environment, "/").value_or("/bin/sh");
  io::Spawn spawn{.argv = {shell, "-c", command},
                  .environment = workspace.environment,
                  .cwd = workspace.cwd,
                  .fds = {-1, output->write.get(), output->write.get()}};
  const auto filter =
      is_confined && workspace.sandbox ? confine(*workspace.sandbox, spawn) : io::Fd();
  BERTH_TRY(filter);
  auto reaper = keeper::Reaper::start(std::move(spawn));
  if (!reaper) {
    return fail(reaper.error().kind,
                fmt::format("{} (in {})", reaper.error().message, workspace.cwd));
  }
  auto job = std::make_unique<Job>();
  job->command_ = command;
  job->reaper_ = std::move(*reaper);
  job->output_ = std::move(output->read);
  io::set_non_blocking(job->output_.get());
  if (timeout) job->deadline_ = io::now().steady + *timeout;
  job->thread_ = std::jthread([self = job.get()] { self->watch(); });
  return job;
}

Job::State Job::state() {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Job::when_gone(std::function<void()> callback) {
  const std::scoped_lock lock(mutex_);
  on_gone_ = std::move(callback);
  if (state_.gone) on_gone_();
}

void Job::await_gone() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return state_.gone; });
}

Job::State Job::follow(Until until, std::optional<Millis> timeout, const Run& run, Capture& into) {
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout.value_or(0));
  const auto is_there = [&] { return state_.gone || (until == Until::exit && state_.exit); };
  const auto has_news = [&] { return is_there() || !unread_.empty(); };
  for (std::size_t streamed = 0;;) {
    std::unique_lock lock(mutex_);
    if (timeout) {
      changed_.wait_until(lock, run.stop, deadline, has_news);
    } else {
      changed_.wait(lock, run.stop, has_news);
    }
    const std::string text = unread_.take();
    const State state = state_;
    const bool is_last = is_there() || run.stop.stop_requested() ||
                         (timeout && std::chrono::steady_clock::now() >= deadline);
    lock.unlock();
    into.append(text);
    if (run.on_output && !text.empty() && streamed <= kMaxStreamedBytes) {
      std::string shown(prefix_within(text, kMaxStreamedBytes - streamed));
      streamed += text.size();
      if (streamed > kMaxStreamedBytes) shown += "\n[The rest is not shown as it comes.]\n";
      run.on_output(shown);
    }
    if (is_last) return state;
  }
}

void Job::watch() {
  std::string bytes;
  for (State state; !state.gone;) {
    std::array<pollfd, 2> watched{{{output_.get(), POLLIN, 0}, {reaper_->fd(), POLLIN, 0}}};
    const Millis left = deadline_ ? std::max<Millis>(*deadline_ - io::now().steady, 0) : -1;
    ::poll(watched.data(), watched.size(), static_cast<int>(left));
    const bool has_news = watched[1].revents != 0;
    if (has_news) {
      const auto exit = reaper_->next();
      if (exit) state.exit = exit;
      state.gone = !exit;
      deadline_.reset();
    } else if (left == 0) {
      state.timed_out = true;
      deadline_.reset();
      end();
    }
    // After the exit is known, so that all that the command wrote comes with it. The pipe's end
    // is not waited for, since whatever the command left running may hold it.
    if (output_ && !io::read_some(output_.get(), bytes, kMaxPipeBytes)) output_ = io::Fd();
    const std::size_t size = has_news ? bytes.size() : finished_size(bytes);
    const std::string text = repair_utf8(std::string_view(bytes).substr(0, size));
    bytes.erase(0, size);
    const std::scoped_lock lock(mutex_);
    unread_.append(text);
    state_ = state;
    if (state.gone && on_gone_) on_gone_();
    changed_.notify_all();
  }
}

}  // namespace berth::tools
