#include "tools/jobs.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <thread>

#include "base/text.h"
#include "io/reaper.h"
#include "io/socket.h"
#include "io/system.h"
#include "tools/overflow.h"
#include "tools/spec.h"

namespace berth::tools {
namespace {

constexpr int kDefaultTimeoutSeconds = 120;
constexpr int kMaxTimeoutSeconds = 24 * 3600;
// Linux takes no argument of 128 KiB.
constexpr std::size_t kMaxCommandBytes = 127 * kKiB;
// Of output that nobody has read, what lies between these is dropped.
constexpr std::size_t kMaxHeadBytes = 4 * kMiB;
constexpr std::size_t kMaxTailBytes = 512 * kKiB;
// What one call gives to `on_output`. Its outcome still has the end.
constexpr std::size_t kMaxStreamedBytes = kMiB;
// Past it the oldest are forgotten, with their unread output.
constexpr std::size_t kMaxEndedJobs = 16;
constexpr std::size_t kMaxPipeBytes = kMiB;
constexpr std::size_t kMaxListedCommandBytes = 200;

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

void add_note(std::string& text, std::string_view note) {
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  text += fmt::format("[{}]", note);
}

std::optional<Millis> timeout_in(View arguments) {
  const auto seconds = arguments["timeout"].number();
  if (!seconds) return std::nullopt;
  return static_cast<Millis>(std::clamp<double>(*seconds, 0, kMaxTimeoutSeconds) * 1000);
}

Parameter timeout_parameter(std::string_view meaning) {
  return {"timeout",
          "number",
          fmt::format("Seconds {}", meaning),
          false,
          {{"exclusiveMinimum", 0}, {"maximum", kMaxTimeoutSeconds}}};
}

}  // namespace

// The start and the end of a stream of UTF-8.
class Capture {
 public:
  void append(std::string_view text) {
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

  bool empty() const { return head_.empty(); }

  std::string take() {
    Capture all = std::exchange(*this, {});
    if (all.dropped_ > 0)
      all.head_ += fmt::format("\n[{} bytes were dropped here.]\n", all.dropped_);
    return std::move(all.head_) + all.tail_;
  }

 private:
  std::string head_;
  std::string tail_;
  std::size_t dropped_ = 0;
};

class Job {
 public:
  struct State {
    std::optional<io::Reaper::Exit> exit;  // Of the command itself.
    bool timed_out = false;
    bool gone = false;  // With all that it started.
  };
  enum class Until : std::uint8_t { exit, gone };

  // The timeout is for the command itself, not for what it leaves running.
  static Result<std::unique_ptr<Job>> start(const Workspace& workspace, const std::string& command,
                                            std::optional<Millis> timeout) {
    auto output = io::make_pipe();
    BERTH_TRY(output);
    const std::string shell =
        io::find_program("bash", workspace.environment, "/").value_or("/bin/sh");
    auto reaper = io::Reaper::start({.argv = {shell, "-c", command},
                                     .environment = workspace.environment,
                                     .cwd = workspace.cwd,
                                     .fds = {-1, output->write.get(), output->write.get()}});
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

  ~Job() {
    if (reaper_) end();
  }

  const std::string& command() const { return command_; }
  void end() const { reaper_->end(); }

  State state() {
    const std::scoped_lock lock(mutex_);
    return state_;
  }

  // Calls it at once if the job is gone already.
  void when_gone(std::function<void()> callback) {
    const std::scoped_lock lock(mutex_);
    on_gone_ = std::move(callback);
    if (state_.gone) on_gone_();
  }

  void await_gone() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return state_.gone; });
  }

  // Moves output into `into` as it comes, until then, the timeout or a stop. Returns the state that
  // goes with that output.
  State follow(Until until, std::optional<Millis> timeout, const Run& run, Capture& into) {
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

 private:
  void watch() {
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

  std::string command_;
  std::unique_ptr<io::Reaper> reaper_;
  io::Fd output_;
  std::optional<Millis> deadline_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  State state_;
  Capture unread_;
  std::function<void()> on_gone_;
  std::jthread thread_;
};

namespace {

std::string describe(const Job::State& state) {
  if (!state.gone) return "running";
  if (state.timed_out) return "ended at its timeout";
  return state.exit ? fmt::format("ended with exit code {}", state.exit->code) : "ended";
}

}  // namespace

Jobs::Jobs(const Workspace& workspace) : workspace_(workspace) {}

Jobs::~Jobs() { end_from(0); }

void Jobs::end_from(std::int64_t id) {
  const auto first = background_.lower_bound(id);
  std::for_each(first, background_.end(), [](const auto& entry) { entry.second->end(); });
  std::for_each(first, background_.end(), [](const auto& entry) { entry.second->await_gone(); });
}

void Jobs::count_background(int change) {
  const std::scoped_lock lock(counting_);
  const bool was_busy = running_ > 0;
  running_ += change;
  if (was_busy != (running_ > 0) && workspace_.on_background) workspace_.on_background(!was_busy);
}

// Returns what to tell the model.
std::string Jobs::put_in_background(std::unique_ptr<Job> job) {
  std::vector<std::int64_t> ended;
  for (const auto& [id, other] : background_) {
    if (other->state().gone) ended.push_back(id);
  }
  for (std::size_t i = 0; i + kMaxEndedJobs < ended.size(); ++i) background_.erase(ended[i]);
  count_background(1);
  job->when_gone([this] { count_background(-1); });
  background_[next_id_] = std::move(job);
  return fmt::format("job {}. Use the job tool to read, wait for or end it.", next_id_++);
}

Outcome Jobs::shell(const std::string& command, std::optional<Millis> timeout, bool background,
                    const Run& run) {
  const auto running = std::ranges::count_if(
      background_, [](const auto& entry) { return !entry.second->state().gone; });
  const bool has_room = static_cast<std::size_t>(running) < kMaxBackgroundJobs;
  if (run.stop.stop_requested()) return {.text = "[Stopped before it started.]", .failed = true};
  if (background && !has_room) {
    return {.text = fmt::format("{} jobs are running; end one first", running), .failed = true};
  }
  if (!background && !timeout) timeout = kDefaultTimeoutSeconds * 1000;
  auto started = Job::start(workspace_, command, timeout);
  if (!started) return failure(started.error());
  if (background) return {.text = "Started " + put_in_background(std::move(*started))};

  Job& job = **started;
  Capture output;
  Job::State state = job.follow(Job::Until::exit, std::nullopt, run, output);
  const bool stopped = !state.exit && !state.gone;
  const bool left_others = state.exit && state.exit->left_others && !state.timed_out;
  if (!left_others || !has_room) {
    job.end();
    state = job.follow(Job::Until::gone, std::nullopt, {.on_output = run.on_output}, output);
  }
  Outcome outcome{.text = output.take(), .failed = true};
  if (stopped) {
    add_note(outcome.text, "Stopped.");
  } else if (state.timed_out) {
    add_note(outcome.text, fmt::format("Ended at the timeout of {:g} s. Give a longer one, or run "
                                       "it in the background.",
                                       static_cast<double>(*timeout) / 1000));
  } else if (!state.exit) {
    add_note(outcome.text, "The command's parent was killed, so its exit code is unknown.");
  } else {
    outcome.exit_code = state.exit->code;
    outcome.failed = state.exit->code != 0;
    if (outcome.failed || outcome.text.empty())
      add_note(outcome.text, fmt::format("Exit code {}.", state.exit->code));
  }
  if (left_others) {
    add_note(outcome.text, has_room
                               ? "What it left running is " + put_in_background(std::move(*started))
                               : "What it left running was ended, since too many jobs run.");
  }
  return outcome;
}

Outcome Jobs::attend(std::int64_t id, std::string_view verb, Millis timeout, const Run& run) {
  const auto found = background_.find(id);
  if (found == background_.end()) {
    return {.text = fmt::format("there is no job {}; give the id of one of these:\n{}", id, list()),
            .failed = true};
  }
  Job& job = *found->second;
  if (verb == "end") {
    job.end();
    job.await_gone();
  }
  Capture output;
  const Job::State state = job.follow(Job::Until::gone, verb == "wait" ? timeout : 0, run, output);
  Outcome outcome{.text = output.take()};
  if (state.gone && state.exit) outcome.exit_code = state.exit->code;
  add_note(outcome.text, fmt::format("Job {}: {}.", id, describe(state)));
  return outcome;
}

std::string Jobs::list() const {
  std::string text;
  for (const auto& [id, job] : background_) {
    text += fmt::format("{}\t{}\t{}\n", id, describe(job->state()),
                        headline(job->command(), kMaxListedCommandBytes));
  }
  return text.empty() ? "[There are no jobs.]" : text;
}

Tool Jobs::shell_tool() {
  return {
      .spec = make_spec(
          "shell",
          "Runs a command with bash in the working folder, and gives its output and errors. Each "
          "call is a new shell with no input and no terminal. Prefer read, search and edit for "
          "files.",
          {{"command", "string", "The command line or script.", true, {{"minLength", 1}}},
           timeout_parameter(
               fmt::format("after which it is ended. Default {}, or none in the background.",
                           kDefaultTimeoutSeconds)),
           {"background", "boolean", "Return a job's id at once. For servers and long work."}}),
      .prepare = [this](View arguments) -> Result<Action> {
        const std::string command = arguments["command"].string();
        if (command.size() > kMaxCommandBytes || command.find('\0') != std::string::npos) {
          return fail(
              ErrorKind::invalid,
              fmt::format(
                  "the command holds a NUL, or is over {} KiB; write it to a file and run that",
                  kMaxCommandBytes / kKiB));
        }
        return Action{.kind = Kind::execute,
                      .title = command,
                      .asks = true,
                      .run = [this, command, timeout = timeout_in(arguments),
                              background = arguments["background"].is_true()](const Run& run) {
                        return shell(command, timeout, background, run);
                      }};
      }};
}

Tool Jobs::job_tool() {
  return {.spec = make_spec(
              "job",
              "Attends to the background jobs of shell. `read` gives a job's new output at once, "
              "`wait` "
              "gives it when the job ends, `end` ends the job with all that it started, and `list` "
              "names all jobs.",
              {{"action",
                "string",
                "What to do.",
                true,
                {{"enum", Array{"read", "wait", "end", "list"}}}},
               {"id", "integer", "The job. Needed except for list."},
               timeout_parameter(fmt::format("to wait at most. Default {}. The job goes on.",
                                             kDefaultTimeoutSeconds))}),
          .prepare = [this](View arguments) -> Result<Action> {
            const std::string verb = arguments["action"].string();
            if (verb == "list") {
              return Action{.title = "List jobs",
                            .run = [this](const Run&) { return Outcome{list()}; }};
            }
            const auto id = arguments["id"].integer();
            if (!id)
              return fail(ErrorKind::invalid, "give the job's `id`; the action list names them");
            const Millis timeout = timeout_in(arguments).value_or(kDefaultTimeoutSeconds * 1000);
            return Action{.title = fmt::format("{} job {}",
                                               verb == "end"    ? "End"
                                               : verb == "wait" ? "Wait for"
                                                                : "Read",
                                               *id),
                          .run = [this, id, verb, timeout](const Run& run) {
                            return attend(*id, verb, timeout, run);
                          }};
          }};
}

}  // namespace berth::tools
