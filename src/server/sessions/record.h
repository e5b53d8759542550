// A session's rows in the journal: loading a driver from them, and writing only what changed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "adapters/driver.h"
#include "journal/journal.h"

namespace berth::daemon {

// A session that is not loaded, as the API shows it.
Result<api::SessionInfo> glance_at(journal::Journal& journal, std::int64_t number);

class Record {
 public:
  using OnEvent = std::function<void(const core::Event& event, const journal::EventRow& row)>;

  struct Loaded {
    std::unique_ptr<adapters::Driver> driver;
    std::vector<adapters::Write> outbox;
  };

  Record(journal::Journal& journal, std::int64_t number) : journal_(journal), number_(number) {}

  Result<Loaded> load(Time now);

  // Writes the driver's state and its step's events and messages into the open transaction.
  // `writes` join the outbox, and those up to `written` leave it.
  void store(adapters::Driver& driver, const std::vector<adapters::Write>& writes,
             std::uint64_t written, Time now, const OnEvent& on_event);

  // Of the agent's output, as last stored.
  std::uint64_t offset() const { return static_cast<std::uint64_t>(progress_.offset); }

 private:
  void store_spending(const core::State& state, const core::Step& step, Millis now);
  Result<> recall_turn(core::Session& session);
  bool store_state(const adapters::Driver& driver);
  void note_opening(const core::Event& event, std::int64_t seq);
  std::int64_t seq_to_recall_after(const core::State& state);
  void store_outbox(const core::State& state, const std::vector<adapters::Write>& writes,
                    std::uint64_t written);

  journal::Journal& journal_;
  std::int64_t number_;
  std::string imprint_;  // Of the state as it is stored.
  journal::Progress progress_;
  bool is_offset_in_event_ = true;                // And perhaps not in the row of progress.
  std::map<std::string, std::int64_t> openings_;  // The first seq of each open item and ask.
  std::int64_t outbox_generation_ = 0;            // 0 while the outbox has no rows.
  std::uint64_t last_write_ = 0;
};

// Of the journal's note with the commands of a session's agent.
inline std::string commands_key(std::int64_t number) {
  return "commands " + std::to_string(number);
}

}  // namespace berth::daemon
