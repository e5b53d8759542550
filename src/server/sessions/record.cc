#include "sessions/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace berth::daemon {
namespace {

// Output that changed nothing can be read again after a crash, so up to this much of it is not
// worth a commit.
constexpr std::int64_t kMaxUnstoredBytes = 64 * kKiB;

struct Stored {
  core::State session;
  adapters::Channel channel;
};
BOOST_DESCRIBE_STRUCT(Stored, (), (session, channel))

Result<std::vector<core::Message>> messages_in(const journal::StoredSession& rows) {
  std::vector<core::Message> messages;
  for (const journal::MessageRow& row : rows.messages) {
    auto message = parse_as<core::Message>(row.body);
    BERTH_TRY(message);
    if (!row.content.empty()) {
      BERTH_TRY(parse_as<core::Content>(row.content).map([&](core::Content content) {
        message->content = std::move(content);
      }));
    }
    messages.push_back(std::move(*message));
  }
  return messages;
}

}  // namespace

Result<api::SessionInfo> glance_at(journal::Journal& journal, std::int64_t number) {
  const auto rows = journal.glance(number);
  BERTH_TRY(rows);
  auto stored = parse_as<Stored>(rows->row.state);
  BERTH_TRY(stored);
  auto messages = messages_in(*rows);
  BERTH_TRY(messages);
  core::Step unused;
  return core::describe(stored->session,
                        core::Queue(stored->session.queue, std::move(*messages), unused));
}

Result<Record::Loaded> Record::load(Time now) {
  auto rows = journal_.load(number_);
  BERTH_TRY(rows);
  const auto damaged = [&](const Error& error) {
    return journal_.damaged(fmt::format("session {}: {}", number_, error.message));
  };
  auto stored = parse_as<Stored>(rows->row.state);
  if (!stored) return damaged(stored.error());
  auto messages = messages_in(*rows);
  if (!messages) return damaged(messages.error());
  progress_ = rows->progress;
  outbox_generation_ = rows->outbox.empty() ? 0 : stored->session.generation;
  last_write_ = stored->channel.writes;

  Loaded loaded{
      std::make_unique<adapters::Driver>(std::move(stored->session), std::move(*messages), now)};
  if (const auto taken = loaded.driver->load(
          stored->channel, {offset(), static_cast<std::uint64_t>(progress_.skipping)});
      !taken) {
    return damaged(taken.error());
  }
  imprint_ = loaded.driver->imprint();
  BERTH_TRY(recall_turn(loaded.driver->session()));
  for (journal::OutboxRow& row : rows->outbox) {
    loaded.outbox.push_back({static_cast<std::uint64_t>(row.number), std::move(row.bytes)});
  }
  return loaded;
}

Result<> Record::recall_turn(core::Session& session) {
  if (session.state().items.open.empty() && session.state().asks.open.empty()) return {};
  return journal_.read({.number = number_, .after = progress_.turn_seq}, [&](const auto& row) {
    if (row.type == api::events::ItemCompleted::kType) return true;
    // A damaged event costs only its own part of a text.
    if (auto data = parse_as<Object>(row.data)) {
      const core::Event event{std::string(row.type), std::move(*data)};
      session.recall(event);
      note_opening(event, row.seq);
    }
    return true;
  });
}

void Record::store_spending(const core::State& state, const core::Step& step, Millis now) {
  for (const core::Event& event : step.events) {
    if (event.is<api::events::TurnStarted>() && !View(event.data)["past"].is_true())
      journal_.begin_spending(number_, event.turn);
    if (!event.is<api::events::TurnEnded>()) continue;
    journal_.end_spending({number_, event.turn, now, state.settings.agent, state.settings.account,
                           print_json(View(event.data)["usage"].json())});
  }
}

void Record::store(adapters::Driver& driver, const std::vector<adapters::Write>& writes,
                   std::uint64_t written, Time now, const OnEvent& on_event) {
  core::Session& session = driver.session();
  const core::State& state = session.state();
  const core::Step& step = session.step();
  if (state.life == core::Life::deleted) {
    journal_.erase_session(number_, state.id);
    journal_.put_note(commands_key(number_), "");
    journal_.append({.time = now.wall,
                     .number = number_,
                     .type = api::events::SessionDeleted::kType,
                     .data = "{}"});
    return;
  }

  store_spending(state, step, now.wall);
  if (step.agent_commands)
    journal_.put_note(commands_key(number_), print_json(encode(*step.agent_commands)));
  const bool has_changed = store_state(driver);
  journal::Progress progress{static_cast<std::int64_t>(driver.position().offset),
                             static_cast<std::int64_t>(driver.position().skipping),
                             progress_.turn_seq};
  if (!has_changed && step.events.empty() && step.messages.empty() &&
      progress.offset - progress_.offset < kMaxUnstoredBytes) {
    return;
  }
  const bool only_streams = !has_changed && step.has_only_deltas() &&
                            progress.skipping == progress_.skipping && progress.offset > 0;
  for (const core::Event& event : step.events) {
    const std::string data = print_json(event.data);
    journal::EventRow row{0,          now.wall,   number_,
                          state.id,   event.turn, event.subagent,
                          event.type, data,       only_streams ? progress.offset : 0};
    row.seq = journal_.append(row);
    note_opening(event, row.seq);
    on_event(event, row);
  }
  if (!only_streams) progress.turn_seq = seq_to_recall_after(state);
  for (const std::string& id : step.messages) {
    const core::Message* message = session.queue().find(id);
    journal_.put_message(number_, id,
                         message != nullptr ? print_json(encode<core::Envelope>(*message)) : "");
    if (message != nullptr && step.contents.contains(id))
      journal_.put_content(number_, id, print_json(encode(message->content)));
  }
  store_outbox(state, writes, written);
  if (!only_streams && (progress != progress_ || is_offset_in_event_))
    journal_.put_progress(number_, progress);
  is_offset_in_event_ = only_streams;
  progress_ = progress;
}

// Most passes bring only deltas, which leave the state as it was.
bool Record::store_state(const adapters::Driver& driver) {
  std::string imprint = driver.imprint();
  if (imprint == imprint_) return false;
  imprint_ = std::move(imprint);
  const core::State& state = driver.session().state();
  Object stored;
  stored["session"] = encode(state);
  stored["channel"] = encode(driver.channel());
  journal_.put_session({number_, state.id, state.settings.name, state.conversation,
                        state.life == core::Life::closed, print_json(stored)});
  return true;
}

void Record::note_opening(const core::Event& event, std::int64_t seq) {
  if (event.is<api::events::ItemStarted>()) openings_[View(event.data.at("item")).string()] = seq;
  if (event.is<api::events::AskOpened>()) openings_[View(event.data.at("ask")).string()] = seq;
}

// So that loading reads what is open, and not all of a long turn.
std::int64_t Record::seq_to_recall_after(const core::State& state) {
  std::erase_if(openings_, [&](const auto& opening) {
    return std::ranges::count(state.items.open, opening.first, &core::Item::id) == 0 &&
           std::ranges::count(state.asks.open, opening.first, &core::Ask::id) == 0;
  });
  if (openings_.empty()) return progress_.turn_seq;
  return std::ranges::min(std::views::values(openings_)) - 1;
}

void Record::store_outbox(const core::State& state, const std::vector<adapters::Write>& writes,
                          std::uint64_t written) {
  if (outbox_generation_ != 0) {
    const bool is_live =
        outbox_generation_ == state.generation && state.process.phase != core::Phase::none;
    const std::uint64_t through = is_live ? written : last_write_;
    journal_.drop_writes(number_, static_cast<std::int64_t>(through));
    if (through >= last_write_) outbox_generation_ = 0;
  }
  for (const adapters::Write& write : writes) {
    journal_.put_write(number_, static_cast<std::int64_t>(write.number), write.bytes);
    outbox_generation_ = state.generation;
    last_write_ = write.number;
  }
}

}  // namespace berth::daemon
