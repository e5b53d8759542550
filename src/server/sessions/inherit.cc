#include "sessions/inherit.h"

#include <fmt/format.h>

#include "api/transcript.h"

namespace berth::daemon {
namespace {

namespace events = api::events;

class Collector {
 public:
  void take(const api::Event& event) {
    const api::Change change = transcript_.take(event);
    // A message that opens a turn may yet fail to reach the agent.
    if (change.message != nullptr && !change.message->turn.empty() &&
        change.message->state == api::MessageState::delivered) {
      open_.entries.push_back({.text = change.message->shown()});
    }
    if (const api::ItemEntry* item = change.item; item != nullptr && item->status && event.turn) {
      Object fields = encode_object<api::ItemFields>(*item);
      for (const char* key : {"item", "kind"}) fields.erase(key);
      open_.entries.push_back(
          {item->kind, item->text, std::move(fields), *item->status, item->subagent});
    }
    if (auto end = event.as<events::TurnEnded>()) {
      ended_.emplace_back(
          event.turn.value_or(""),
          core::PastTurn{std::exchange(open_.entries, {}), end->outcome, end->error, end->mark});
    }
    if (const auto rewound = event.as<events::SessionRewound>()) {
      for (const api::TakenBack& turn : rewound->turns)
        is_taken_back_[turn.turn] = turn.conversation;
    }
  }

  core::Inheritance finish(bool is_all) {
    core::Inheritance inheritance{.is_all = is_all};
    for (auto& [id, turn] : ended_) {
      if (is_taken_back_[id]) continue;
      if (!turn.mark.empty()) inheritance.mark = turn.mark;
      inheritance.turns.push_back(std::move(turn));
    }
    return inheritance;
  }

 private:
  api::Transcript transcript_;
  core::PastTurn open_;
  std::vector<std::pair<std::string, core::PastTurn>> ended_;
  std::map<std::string, bool> is_taken_back_;
};

}  // namespace

Result<core::Inheritance> inherit(journal::Journal& journal, const journal::EventRange& history,
                                  const std::string& last_turn, const std::stop_token& stop) {
  Collector collector;
  std::size_t bytes = 0;
  bool has_last = false;
  bool is_all = true;
  BERTH_TRY(journal.read(history, [&](const journal::EventRow& event) {
    if (has_last) {
      if (event.type == events::TurnEnded::kType) is_all = false;
      // A later rewind may have taken back some of those.
      if (event.type != events::SessionRewound::kType) return !stop.stop_requested();
    }
    if (event.type == events::ItemDelta::kType) return true;
    collector.take({.turn = api::or_null(std::string(event.turn)),
                    .subagent = std::string(event.subagent),
                    .type = std::string(event.type),
                    .data = parse_stored_json(event.data).value_or(Json())});
    has_last = has_last || (event.type == events::TurnEnded::kType && event.turn == last_turn);
    bytes += event.data.size();
    return bytes <= kMaxInheritedBytes && !stop.stop_requested();
  }));
  if (bytes > kMaxInheritedBytes) {
    return fail(ErrorKind::too_large,
                fmt::format("the history is over {} MiB; fork at an earlier turn",
                            kMaxInheritedBytes / kMiB));
  }
  if (has_last || last_turn.empty()) return collector.finish(is_all);
  return not_found("turn",
                   fmt::format("session {} has no turn {} that has ended; the log shows the ids",
                               history.number, last_turn));
}

}  // namespace berth::daemon
