// Folds one session's events into the entries of its transcript. It keeps only the entries that
// are still open, and the daemon limits their number and size.
#pragma once

#include <map>
#include <set>
#include <string>

#include "api/events.h"

namespace berth::api {

struct MessageEntry : Message {
  // It will never reach the agent, or nobody knows whether it did.
  bool is_dropped() const { return state > MessageState::delivered; }

  bool has_text = false;  // False if it was accepted before the first event.
  std::string turn;       // The one that it opened or joined.
  std::string reason;     // For its state.
};
BERTH_DESCRIBE(MessageEntry, (Message), (), (reason))

struct ItemEntry : ItemFields {
  std::string text;
  std::string tail;                  // Follows the text, while it is open.
  std::optional<ItemStatus> status;  // None while it is open.
  std::string turn;
  std::string subagent;
  std::int64_t seq = 0;  // Of its first event, as is the time.
  Millis time = 0;
  bool has_start = false;  // False if it began before the first event.
};
BERTH_DESCRIBE(ItemEntry, (ItemFields), (), (text, tail, status))

struct AskEntry : events::AskOpened {
  std::optional<events::AskResolved> resolution;
};
BERTH_DESCRIBE(AskEntry, (events::AskOpened), (), (resolution))

// One row of a transcript. It has one of the five optional members.
struct Entry {
  // Whether later events may change it.
  bool is_open() const {
    return (item && !item->status) || (ask && !ask->resolution) ||
           (message && message->state < MessageState::delivered);
  }

  std::int64_t seq = 0;  // Of the event that began it, as is the time.
  Millis time = 0;
  Nullable turn;
  std::string subagent;
  std::optional<MessageEntry> message;
  std::optional<ItemEntry> item;
  std::optional<AskEntry> ask;
  std::optional<events::Notice> notice;
  std::optional<events::TurnEnded> end;
  bool cut = false;                  // The item has only the end of its text.
  std::optional<Halves> taken_back;  // Of its turn.
};
BERTH_DESCRIBE(Entry, (), (seq, time, turn),
               (subagent, message, item, ask, notice, end, cut, taken_back))

// What one event did to a transcript. It holds until the next event.
struct Change {
  // A message stands where it runs, and not where it was accepted, which may be in another's turn.
  enum class Arrival : std::uint8_t { none, opens_turn, joins_turn };

  const MessageEntry* message = nullptr;
  Arrival arrival = Arrival::none;

  const ItemEntry* item = nullptr;
  std::string_view added;     // The end of the item's text that is new.
  bool is_rewritten = false;  // The earlier text is void, and `added` is all of it.

  const AskEntry* ask = nullptr;
};

// The entry that `event` begins, if any. `change` is what the event did.
std::optional<Entry> entry_begun_by(const Event& event, const Change& change);
// Whether it gives a message its place in the transcript, unless an earlier event has.
bool may_place_a_message(const Event& event);

class Transcript {
 public:
  // The events may start anywhere, and an item's deltas may be missing.
  Change take(const Event& event);

  // For going on after a page of entries: these are still open, and the messages still wait.
  void resume(const std::vector<Entry>& entries, const std::vector<Message>& waiting);

  const std::map<std::string, ItemEntry>& open_items() const { return items_; }

 private:
  Change take_message(const Event& event, std::string id);
  Change take_item(const Event& event);
  Change take_ask(const Event& event);

  std::map<std::string, MessageEntry> messages_;
  std::map<std::string, ItemEntry> items_;
  std::map<std::string, AskEntry> asks_;
  // Those that the last event closed.
  MessageEntry closed_message_;
  ItemEntry closed_item_;
  AskEntry closed_ask_;
};

// A sentence or two on what a rewind of those halves does to `turns`.
std::string tell_of(const Halves& halves, const std::vector<TakenBack>& turns, bool is_done);

// The turns of a session, as session/get gives it, that are no longer in its conversation.
std::set<std::string> forgotten_turns(View session);
// The `to` of a rewind that takes back `turn` and all that followed it.
Result<std::string> turn_before(View session, std::string_view turn);

// Splits "/name arguments" into a message's `command` and `text`. Nothing for other text.
std::optional<Content> command_in(std::string_view typed);

// The types of event that make a transcript. Deltas only make it sooner.
std::vector<std::string> transcript_types();

}  // namespace berth::api
