// All sessions. The open ones are in memory; a closed one is loaded for the pass that needs it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jobs/jobs.h"
#include "sessions/agenda.h"
#include "sessions/hosted.h"

namespace berth::daemon {

// One session's, in one pass.
struct Replies {
  std::int64_t number = 0;
  bool is_deleted = false;
  std::vector<core::Reply> replies;
};

class Sessions {
 public:
  Sessions(Context& context, Jobs& jobs) : context_(context), jobs_(jobs) {}

  // Loads the open sessions, and ends the keepers that belong to none.
  Result<> recover();
  bool caught_up() const;

  // `reference` is a number, a name or an id.
  Result<Hosted*> find(View reference);
  // The number of the session that has this key, or 0.
  Result<std::int64_t> holder_of(journal::Key key, const std::string& value);
  std::vector<Hosted*> list_open();
  // Those that have had more than some text in this pass.
  std::vector<Hosted*> list_changed();
  // The open ones, and those that have closed in this pass.
  std::vector<const core::State*> states() const;
  Hosted& at(std::int64_t number) { return *loaded_.at(number); }  // One of those.

  // Gives the session its number.
  Hosted& create(core::State state, adapters::Setup setup);
  // Use this, not Hosted::call, so that the result is stored.
  void call(Hosted& hosted, core::Call call);
  void apply(Hosted& hosted, const std::function<void(core::Session&)>& input);

  // For a call of the daemon's own that is answered at once.
  Result<Object> ask(Hosted& hosted, core::Action action);

  // The steps of a pass.
  void poll();
  // Starts the turns that have waited, and now may. False if there is none.
  bool admit();
  // How many the pass has brought some more of a text, or 0 if it has brought any session more.
  std::size_t count_if_all_stream() const;
  std::vector<Replies> store();
  // Returns the sessions that may have new events.
  std::set<std::int64_t> act();
  // Between transactions: erases some events of a session that is being deleted.
  void tend();
  void owe_trim() { owes_trim_ = true; }
  // After a failed commit. An error means that the journal cannot even be read.
  Result<> roll_back();

  std::optional<Millis> steady_deadline() const { return earliest(steady_.next(), erase_at_); }
  std::optional<Millis> wall_deadline() const { return wall_.next(); }

 private:
  // What a running chore has for the log. A chore bounds how much it tells.
  struct Told {
    std::mutex mutex;
    std::vector<api::events::Notice> notices;
  };

  // With the job, so that a pass need not look at each session that waits for a full lane.
  struct Awaiting {
    std::int64_t number = 0;
    core::Job job{};
  };

  void hear(std::int64_t number);
  void note_overlaps();
  Result<Hosted*> get(std::int64_t number);
  io::Callback waker(std::int64_t number);
  core::Line line();
  void schedule(std::int64_t number);
  void blame_crashes();
  void start_jobs();
  void read_scripts();
  bool is_used_by_another(const core::State& state) const;

  Context& context_;
  Jobs& jobs_;
  std::map<std::int64_t, std::unique_ptr<Hosted>> loaded_;
  std::vector<Awaiting> awaiting_jobs_;  // The longest waiting first.
  std::set<std::int64_t> awaiting_scripts_;
  // The job `erase` needs the connection that writes, so it is done on the loop, in slices.
  std::set<std::int64_t> erasing_;
  std::map<std::int64_t, Result<>> erased_;
  std::optional<Millis> erase_at_;
  std::map<std::int64_t, std::shared_ptr<Told>> told_;
  bool may_overlap_anew_ = true;
  bool has_admitted_ = false;  // Once, since this daemon started.
  std::size_t max_working_ = 0;
  std::optional<Millis> config_read_at_;
  bool owes_trim_ = false;
  bool has_closed_one_ = false;
  std::int64_t last_number_ = 0;
  std::set<std::int64_t> ready_;    // To be polled.
  std::set<std::int64_t> touched_;  // To be stored.
  std::set<std::int64_t> over_;     // To be unloaded, unless they open again in this pass.
  Agenda steady_;
  Agenda wall_;
};

}  // namespace berth::daemon
