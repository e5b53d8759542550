#include "sessions/sessions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ids.h"
#include "base/text.h"
#include "config/config.h"
#include "core/family.h"
#include "io/file.h"
#include "jobs/shell.h"
#include "sessions/naming.h"
#include "sessions/overlaps.h"
#include "sessions/work.h"

namespace berth::daemon {
namespace {

using journal::Key;

constexpr Millis kRetryAfterFailedCommit = 500;
constexpr std::size_t kMaxCrashesBytes = kMiB;

bool is_over(const core::State& state) {
  return state.life == core::Life::closed || state.life == core::Life::deleted;
}

bool has_key(const core::State& state, Key key, const std::string& value) {
  switch (key) {
    case Key::number: return std::to_string(state.number) == value;
    case Key::id: return state.id == value;
    case Key::name: return state.settings.name == value;
    case Key::conversation: break;
  }
  return state.conversation == value;
}

std::string job_key(std::int64_t number) { return fmt::format("session {}", number); }

}  // namespace

Result<> Sessions::recover() {
  const auto last = context_.journal.last_number();
  BERTH_TRY(last);
  last_number_ = *last;
  const auto numbers = context_.journal.numbers(false);
  BERTH_TRY(numbers);
  std::set<std::string> keepers;
  for (const std::int64_t number : *numbers) {
    const auto hosted = get(number);
    BERTH_TRY(hosted);
    if ((*hosted)->state().process.phase != core::Phase::none) {
      keepers.insert((*hosted)->keeper_name());
    }
  }
  for (const std::string& name : keeper::list(context_.paths)) {
    if (!keepers.contains(name)) keeper::sweep(context_.paths, name);
  }
  blame_crashes();
  return {};
}

// A frame on which the daemon has died twice would take it down for ever.
void Sessions::blame_crashes() {
  const std::string crashes =
      io::read_file(context_.paths.crashes(), kMaxCrashesBytes).value_or("");
  const std::vector<std::string_view> lines = split_lines(crashes);
  bool is_current = false;
  for (const auto& [number, hosted] : loaded_) {
    if (hosted->state().process.phase == core::Phase::none) continue;
    for (const std::string_view line : lines) {
      if (!line.starts_with(hosted->keeper_name() + " ")) continue;
      is_current = true;
      if (std::ranges::count(lines, line) < 2) continue;
      hosted->give_up(
          "the daemon crashed twice on one frame of this agent's output, so the agent was ended; "
          "the next message resumes the conversation");
      touched_.insert(number);
      break;
    }
  }
  if (!is_current) io::remove_file(context_.paths.crashes());
}

bool Sessions::caught_up() const {
  return std::ranges::all_of(loaded_, [](const auto& entry) {
    return entry.second->caught_up() && !entry.second->state().ending;
  });
}

Result<Hosted*> Sessions::find(View reference) {
  const auto given = reference.integer();
  std::string text = given ? std::to_string(*given) : reference.string();
  if (text.empty()) {
    return fail(ErrorKind::invalid, "session must be a session's number, name or id");
  }
  Key key = to_integer(text) ? Key::number : Key::name;
  if (is_uuid(text)) {
    key = Key::id;
    text = to_lower(text);
  }
  const auto number = holder_of(key, text);
  BERTH_TRY(number);
  if (*number != 0) {
    auto hosted = get(*number);
    if (!hosted || (*hosted)->state().life != core::Life::deleted) return hosted;
  }
  std::vector<std::string> names;
  for (const Hosted* hosted : key == Key::name ? list_open() : std::vector<Hosted*>()) {
    if (!hosted->state().settings.name.empty()) names.push_back(hosted->state().settings.name);
  }
  return not_found("session", fmt::format("there is no session {}{}; `berth ls --all` lists them",
                                          headline(text, kKiB), did_you_mean(text, names)));
}

Result<std::int64_t> Sessions::holder_of(Key key, const std::string& value) {
  // The journal does not have this pass's changes yet.
  for (const std::int64_t number : touched_) {
    if (has_key(loaded_.at(number)->state(), key, value)) return number;
  }
  return context_.journal.find(key, value);
}

std::vector<Hosted*> Sessions::list_open() {
  std::vector<Hosted*> all;
  for (const auto& entry : loaded_) {
    if (!is_over(entry.second->state())) all.push_back(entry.second.get());
  }
  return all;
}

std::vector<Hosted*> Sessions::list_changed() {
  std::vector<Hosted*> changed;
  for (const std::int64_t number : touched_) {
    if (Hosted& hosted = *loaded_.at(number); !hosted.only_streams()) changed.push_back(&hosted);
  }
  return changed;
}

std::vector<const core::State*> Sessions::states() const {
  std::vector<const core::State*> all;
  all.reserve(loaded_.size());
  for (const auto& entry : loaded_) all.push_back(&entry.second->state());
  return all;
}

Hosted& Sessions::create(core::State state, adapters::Setup setup) {
  const std::int64_t number = state.number = ++last_number_;
  if (state.worktree) name_worktrees(context_.paths, state);
  auto& hosted = loaded_[number];
  hosted = Hosted::create(context_, std::move(state), std::move(setup), waker(number));
  hosted->wait_in(line());
  return *hosted;
}

void Sessions::call(Hosted& hosted, core::Call call) {
  touched_.insert(hosted.state().number);
  hosted.call(std::move(call));
}

Result<Object> Sessions::ask(Hosted& hosted, core::Action action) {
  const std::string op = "own";
  call(hosted, {op, std::move(action)});
  Result<Object> result;
  hosted.apply([&](core::Session& session) {
    std::erase_if(session.step().replies, [&](const core::Reply& reply) {
      if (reply.op == op) result = reply.result;
      return reply.op == op;
    });
  });
  return result;
}

void Sessions::apply(Hosted& hosted, const std::function<void(core::Session&)>& input) {
  touched_.insert(hosted.state().number);
  hosted.apply(input);
}

core::Line Sessions::line() {
  return [this](const core::State& state, std::int64_t place) -> std::int64_t {
    // A config that is being edited lifts no limit.
    if (std::exchange(config_read_at_, context_.now.steady) != context_.now.steady)
      max_working_ = read_config(context_.paths).map(&Config::max_working).value_or(max_working_);
    return max_working_ == 0 ? 0 : core::place_in_line(state, place, states(), max_working_);
  };
}

bool Sessions::admit() {
  if (std::exchange(has_admitted_, true) && list_changed().empty()) return false;
  std::map<std::int64_t, Hosted*> waiting;
  for (const auto& [number, hosted] : loaded_) {
    if (hosted->state().place != 0) waiting[hosted->state().place] = hosted.get();
  }
  bool is_full = false;
  bool has_moved = false;
  for (const auto& [place, hosted] : waiting) {
    if (hosted->is_paused() || (is_full && !hosted->state().lead)) continue;
    if (line()(hosted->state(), place) != 0) {
      is_full = true;
      continue;
    }
    apply(*hosted, [&](core::Session& session) { session.look_at_line(context_.now); });
    has_moved = true;
  }
  return has_moved;
}

void Sessions::poll() {
  for (const auto& [number, result] : std::exchange(erased_, {})) {
    touched_.insert(number);
    loaded_.at(number)->job_ended(result.map([] { return core::JobResult(); }));
  }
  steady_.add_due(context_.now.steady, ready_);
  wall_.add_due(context_.now.wall, ready_);
  if (context_.presence.take_change()) {
    for (const auto& [number, hosted] : loaded_) {
      if (!hosted->state().host.calls.empty()) ready_.insert(number);
    }
  }
  for (const std::int64_t number : std::exchange(ready_, {})) {
    const auto hosted = loaded_.find(number);
    if (hosted == loaded_.end()) continue;
    touched_.insert(number);
    hosted->second->poll();
  }
  for (const auto& entry : told_) hear(entry.first);
  if (std::exchange(may_overlap_anew_, false) ||
      std::ranges::any_of(
          touched_, [this](std::int64_t number) { return loaded_.at(number)->may_overlap_anew(); }))
    note_overlaps();
}

void Sessions::hear(std::int64_t number) {
  Told& told = *told_.at(number);
  const std::scoped_lock lock(told.mutex);
  if (told.notices.empty()) return;
  touched_.insert(number);
  for (const auto& notice : std::exchange(told.notices, {}))
    loaded_.at(number)->apply([&](core::Session& session) { session.tell(notice); });
}

void Sessions::note_overlaps() {
  std::vector<const core::State*> states;
  for (const Hosted* hosted : list_open()) states.push_back(&hosted->state());
  auto overlaps = overlaps_among(states);
  for (const core::State* state : states) {
    std::vector<api::Overlap>& own = overlaps[state->number];
    if (own == state->changes.overlaps) continue;
    touched_.insert(state->number);
    loaded_.at(state->number)->apply([&](core::Session& session) {
      session.note_overlaps(std::move(own));
    });
  }
}

std::size_t Sessions::count_if_all_stream() const {
  const auto streams = [this](std::int64_t number) { return loaded_.at(number)->only_streams(); };
  return std::ranges::all_of(touched_, streams) ? touched_.size() : 0;
}

void Sessions::tend() {
  erase_at_.reset();
  // Should its events be damaged later, the index still tells whose they were.
  if (std::exchange(has_closed_one_, false)) static_cast<void>(context_.journal.index_events(1));
  if (owes_trim_) owes_trim_ = !context_.journal.trim();
  if (owes_trim_) erase_at_ = context_.now.steady + kRetryAfterFailedCommit;
  std::erase_if(erasing_, [&](std::int64_t number) {
    return !loaded_.contains(number) || loaded_.at(number)->session().job() != core::Job::erase;
  });
  if (erasing_.empty()) return;
  const std::int64_t number = *erasing_.begin();
  erase_at_ = loaded_.at(number)->is_paused() ? context_.now.steady + kRetryAfterFailedCommit
                                              : context_.now.steady;
  if (loaded_.at(number)->is_paused()) return;
  const Result<bool> has_more = context_.journal.erase_some(number);
  context_.held.large_events.clear();
  if (has_more.value_or(false)) return;
  erasing_.erase(number);
  erased_[number] = has_more.map([](bool) {});
}

std::vector<Replies> Sessions::store() {
  std::vector<Replies> all;
  all.reserve(touched_.size());
  for (const std::int64_t number : touched_) {
    Hosted& hosted = *loaded_.at(number);
    all.push_back({number, hosted.state().life == core::Life::deleted, hosted.store()});
  }
  return all;
}

std::set<std::int64_t> Sessions::act() {
  for (const std::int64_t number : touched_) {
    loaded_.at(number)->act();
    schedule(number);
  }
  start_jobs();
  read_scripts();
  for (const std::int64_t number : std::exchange(over_, {})) {
    const auto hosted = loaded_.find(number);
    if (hosted == loaded_.end() || !is_over(hosted->second->state())) continue;
    has_closed_one_ = has_closed_one_ || touched_.contains(number);
    // The log holds its text too.
    if (hosted->second->state().life == core::Life::deleted) owes_trim_ = !context_.journal.trim();
    if (hosted->second->state().is_removed) context_.owes_indexing = true;
    loaded_.erase(hosted);
    schedule(number);
  }
  return std::exchange(touched_, {});
}

// After each change to a session, and after it was loaded or unloaded.
void Sessions::schedule(std::int64_t number) {
  const auto found = loaded_.find(number);
  const Hosted* hosted = found != loaded_.end() ? found->second.get() : nullptr;
  steady_.set(number, hosted != nullptr ? hosted->steady_deadline() : std::nullopt);
  wall_.set(number, hosted != nullptr ? hosted->wall_deadline() : std::nullopt);
  if (hosted == nullptr) return;
  if (const auto& chore = hosted->state().chore; chore && chore->is_stopped)
    jobs_.stop(job_key(number));
  if (const auto job = hosted->session().job()) {
    const auto waiting = std::ranges::find(awaiting_jobs_, number, &Awaiting::number);
    (waiting != awaiting_jobs_.end() ? *waiting : awaiting_jobs_.emplace_back()) = {number, *job};
  }
  if (!hosted->state().asks.unjudged.empty()) awaiting_scripts_.insert(number);
  if (is_over(hosted->state())) over_.insert(number);
}

// By the stored state, so that it goes on after a restart too.
void Sessions::start_jobs() {
  std::erase_if(awaiting_jobs_, [this](const Awaiting& awaiting) {
    const std::int64_t number = awaiting.number;
    if (awaiting.job != core::Job::erase && jobs_.is_full(lane_of(awaiting.job))) return false;
    const auto found = loaded_.find(number);
    const auto job = found != loaded_.end() ? found->second->session().job() : std::nullopt;
    std::string key = job_key(number);
    if (job == core::Job::erase) erasing_.insert(number);
    if (!job || job == core::Job::erase || jobs_.has(key)) return true;
    const Hosted& hosted = *found->second;
    if (hosted.is_paused() || jobs_.is_full(lane_of(*job))) return false;
    SessionWork work{*job, context_.paths, hosted.state(), hosted.setup(),
                     is_used_by_another(hosted.state())};
    if (job == core::Job::make_worktree) {
      for (const Hosted* other : list_open()) {
        const auto& worktree = other->state().worktree;
        if (other != &hosted && worktree) work.ports.push_back(worktree->port);
      }
    } else if (job == core::Job::chore) {
      work.tell = [told = told_[number] = std::make_shared<Told>(),
                   &loop = context_.loop](api::events::Notice notice) {
        const std::scoped_lock lock(told->mutex);
        told->notices.push_back(std::move(notice));
        loop.wake();
      };
    }
    jobs_.start(lane_of(*job), std::move(key), std::move(work),
                [this, number](Result<core::JobResult> result) {
                  if (told_.contains(number)) hear(number);
                  told_.erase(number);
                  touched_.insert(number);
                  loaded_.at(number)->job_ended(std::move(result));
                });
    return true;
  });
}

// One at a time for each session, so that its asks open in their order.
void Sessions::read_scripts() {
  for (const std::int64_t number : std::exchange(awaiting_scripts_, {})) {
    const auto found = loaded_.find(number);
    std::string key = fmt::format("script {}", number);
    if (found == loaded_.end() || found->second->state().asks.unjudged.empty() || jobs_.has(key))
      continue;
    if (found->second->is_paused()) {
      awaiting_scripts_.insert(number);
      continue;
    }
    const core::Unjudged& ask = found->second->state().asks.unjudged.front();
    const auto work =
        [line = ask.matter.command](const std::stop_token& stop) -> Result<core::Script> {
      return read_script(line, stop);
    };
    jobs_.start(Lane::script, std::move(key), work,
                [this, number, id = ask.id](const Result<core::Script>& script) {
                  const auto hosted = loaded_.find(number);
                  if (hosted == loaded_.end()) return;
                  touched_.insert(number);
                  hosted->second->apply([&](core::Session& session) {
                    session.script_read(
                        id, script ? *script : core::not_understood(script.error().message),
                        context_.now);
                  });
                });
  }
}

bool Sessions::is_used_by_another(const core::State& state) const {
  const auto worktree = core::worktree_in(state);
  return worktree && std::ranges::any_of(loaded_, [&](const auto& entry) {
           const core::State& other = entry.second->state();
           return other.number != state.number && !is_over(other) &&
                  (other.settings.cwd + "/").starts_with(worktree->folder + "/");
         });
}

Result<> Sessions::roll_back() {
  may_overlap_anew_ = true;
  for (const std::int64_t number : std::exchange(touched_, {})) {
    const auto discarded = loaded_.extract(number);
    const auto hosted = get(number);
    if (hosted) {
      (*hosted)->pause_until(context_.now.steady + kRetryAfterFailedCommit, *discarded.mapped());
    } else if (hosted.error().kind != ErrorKind::not_found) {
      return fail(hosted.error());
    }
    schedule(number);
  }
  return {};
}

Result<Hosted*> Sessions::get(std::int64_t number) {
  if (const auto found = loaded_.find(number); found != loaded_.end()) return found->second.get();
  auto hosted = Hosted::load(context_, number, waker(number));
  BERTH_TRY(hosted);
  Hosted* const loaded = (loaded_[number] = std::move(*hosted)).get();
  loaded->wait_in(line());
  schedule(number);
  return loaded;
}

io::Callback Sessions::waker(std::int64_t number) {
  return [this, number] { ready_.insert(number); };
}

}  // namespace berth::daemon
