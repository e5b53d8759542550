#include "calls/inherit.h"

#include <fmt/format.h>

#include <map>

#include "base/text.h"

namespace berth::daemon {
namespace {

class Collector {
 public:
  void take(const journal::EventRow& event, View data) {
    if (event.type.starts_with("message.")) {
      take_message(data);
    } else if (event.type == "item.completed" && !event.turn.empty()) {
      Object fields = data.object();
      for (const char* key : {"item", "kind", "text", "status"}) fields.erase(key);
      open_.entries.push_back(
          {enum_named<core::ItemKind>(data["kind"].text()).value_or(core::ItemKind::other),
           data["text"].string(), std::move(fields),
           enum_named<core::ItemStatus>(data["status"].text())
               .value_or(core::ItemStatus::completed),
           std::string(event.subagent)});
    } else if (event.type == "turn.ended") {
      open_.outcome =
          enum_named<core::Outcome>(data["outcome"].text()).value_or(core::Outcome::lost);
      if (data["error"]) open_.fault = decode<core::Fault>(data["error"]).value_or(core::Fault{});
      open_.mark = data["mark"].text();
      if (!open_.mark.empty()) inheritance.mark = open_.mark;
      inheritance.turns.push_back(std::exchange(open_, {}));
    }
  }

  Inheritance inheritance;

 private:
  void take_message(View data) {
    const std::string id = data["message"].string();
    const std::string_view state = data["state"].text();
    if (data["text"]) waiting_[id] = data[data["displayText"] ? "displayText" : "text"].text();
    if (state == "delivered") open_.entries.push_back({.text = waiting_[id]});
    if (!is_one_of(state, {"queued", "held", "sent"})) waiting_.erase(id);
  }

  std::map<std::string, std::string> waiting_;
  core::PastTurn open_;
};

}  // namespace

Result<Inheritance> inherit(journal::Journal& journal, std::int64_t number,
                            const std::string& last_turn) {
  Collector collector;
  std::size_t bytes = 0;
  bool has_last = false;
  BERTH_TRY(journal.read({.number = number}, [&](const journal::EventRow& event) {
    if (has_last) {
      collector.inheritance.is_all = event.type != "turn.ended";
      return collector.inheritance.is_all;
    }
    if (event.type == "item.delta") return true;
    collector.take(event, parse_json(event.data).value_or(Json()));
    has_last = event.type == "turn.ended" && event.turn == last_turn;
    bytes += event.data.size();
    return bytes <= kMaxInheritedBytes;
  }));
  if (bytes > kMaxInheritedBytes) {
    return fail(ErrorKind::too_large,
                fmt::format("the history is over {} MiB; fork at an earlier turn",
                            kMaxInheritedBytes / kMiB));
  }
  if (has_last || last_turn.empty()) return std::move(collector.inheritance);
  return not_found(
      "turn", fmt::format("session {} has no turn {} that has ended; the log shows the ids", number,
                          last_turn));
}

}  // namespace berth::daemon
