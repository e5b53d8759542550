#include "api/transcript.h"
#include "base/text.h"

namespace berth::api {
namespace {

using namespace events;

// Says how much of an item's whole text the text so far already has.
std::optional<std::size_t> known_part(std::string_view whole, const ItemEntry& item) {
  // Deltas that were joined midway are the text's end, and its start is too late to add.
  if (!item.has_start && !item.text.empty() && whole.ends_with(item.text)) return whole.size();
  return whole.starts_with(item.text) ? std::optional(item.text.size()) : std::nullopt;
}

template <class Entry>
const Entry* close(std::map<std::string, Entry>& open, const std::string& id, Entry& closed) {
  closed = std::move(open.extract(id).mapped());
  return &closed;
}

}  // namespace

bool may_place_a_message(const Event& event) {
  if (event.is<TurnStarted>()) return true;
  if (!event.is<MessageAccepted, MessageChanged>()) return false;
  const auto state = enum_named<MessageState>(View(event.data)["state"].text());
  return (state == MessageState::delivered && event.turn) || state > MessageState::withdrawn;
}

std::optional<Entry> entry_begun_by(const Event& event, const Change& change) {
  Entry entry{event.seq, event.time, event.turn, event.subagent};
  entry.notice = event.as<Notice>();
  entry.end = event.as<TurnEnded>();
  if (event.is<ItemStarted>()) entry.item = *change.item;
  if (event.is<AskOpened>()) entry.ask = *change.ask;
  // One that failed to join a turn stands where it did so.
  if (const MessageEntry* message = change.message;
      message != nullptr && (change.arrival != Change::Arrival::none ||
                             (message->turn.empty() && may_place_a_message(event)))) {
    entry.message = *message;
  }
  if (entry.notice || entry.end || entry.item || entry.ask || entry.message) return entry;
  return std::nullopt;
}

void Transcript::resume(const std::vector<Entry>& entries, const std::vector<Message>& waiting) {
  for (const Message& message : waiting) messages_[message.message] = {message, true};
  for (const Entry& entry : entries) {
    if (!entry.is_open()) continue;
    const std::string turn = entry.turn.value_or("");
    if (entry.message)
      messages_[entry.message->message] = {static_cast<const Message&>(*entry.message), true, turn};
    if (entry.ask) asks_[entry.ask->ask] = *entry.ask;
    if (!entry.item) continue;
    items_[entry.item->item] = {static_cast<const ItemFields&>(*entry.item),
                                entry.item->text,
                                entry.item->tail,
                                {},
                                turn,
                                entry.subagent,
                                entry.seq,
                                entry.time,
                                !entry.cut};
  }
}

Change Transcript::take(const Event& event) {
  if (event.is_of_an_item()) return take_item(event);
  if (event.is<AskOpened, AskResolved>()) return take_ask(event);
  if (!event.is<MessageAccepted, MessageChanged, TurnStarted>()) return {};
  std::string id = View(event.data)["message"].string();
  return id.empty() ? Change{} : take_message(event, std::move(id));
}

Change Transcript::take_message(const Event& event, std::string id) {
  MessageEntry& message = messages_[id];
  message.message = id;
  if (event.is<MessageAccepted>()) {
    overlay<Message>(message, event.data);
    message.has_text = true;
  } else if (auto changed = event.as<MessageChanged>()) {
    message.state = changed->state;
    message.reason = std::move(changed->reason);
    if (message.state != MessageState::held) message.until.reset();
    if (changed->text) {
      message.text = std::move(*changed->text);
      message.display_text.reset();  // It stood for the old text.
      message.has_text = true;
    }
  }
  Change change{.message = &message};
  // The first message of a past turn is delivered before that turn starts.
  const bool joins = message.state == MessageState::delivered && event.turn;
  if (message.turn.empty() && (event.is<TurnStarted>() || joins)) {
    message.turn = event.turn.value_or("");
    change.arrival =
        event.is<TurnStarted>() ? Change::Arrival::opens_turn : Change::Arrival::joins_turn;
  }
  if (joins || message.is_dropped()) change.message = close(messages_, id, closed_message_);
  return change;
}

Change Transcript::take_item(const Event& event) {
  const View data = event.data;
  const std::string id = data["item"].string();
  const auto [found, is_new] = items_.try_emplace(id);
  ItemEntry& item = found->second;
  if (is_new) {
    item.turn = event.turn.value_or("");
    item.subagent = event.subagent;
    item.seq = event.seq;
    item.time = event.time;
    item.has_start = event.is<ItemStarted>();
  }
  overlay<ItemFields>(item, data);
  std::optional<std::size_t> known = item.text.size();
  if (event.is<ItemDelta>()) {
    item.text += data["text"].text();
  } else if (data["text"]) {
    known = known_part(data["text"].text(), item);
    item.text = data["text"].text();
  }
  if (data["tail"] || event.is<ItemCompleted>()) item.tail = data["tail"].text();
  Change change{.item = &item, .is_rewritten = !known};
  if (event.is<ItemCompleted>()) {
    item.status = enum_named<ItemStatus>(data["status"].text()).value_or(ItemStatus::failed);
    change.item = close(items_, id, closed_item_);
  }
  change.added = std::string_view(change.item->text).substr(known.value_or(0));
  return change;
}

Change Transcript::take_ask(const Event& event) {
  const std::string id = View(event.data)["ask"].string();
  AskEntry& ask = asks_[id];
  ask.ask = id;
  ask.resolution = event.as<AskResolved>();
  if (ask.resolution) return {.ask = close(asks_, id, closed_ask_)};
  overlay<AskOpened>(ask, event.data);
  return {.ask = &ask};
}

std::string tell_of(const Halves& halves, const std::vector<TakenBack>& turns, bool is_done) {
  std::vector<std::string> taken;
  std::vector<std::string> returned;
  for (const TakenBack& turn : turns) {
    const bool is_back =
        (!halves.files || turn.files) && (!halves.conversation || turn.conversation);
    (is_back ? taken : returned).push_back(turn.turn);
  }
  const std::string what = !halves.files         ? "the conversation"
                           : halves.conversation ? "the files and the conversation"
                                                 : "the files";
  std::string text;
  if (!returned.empty())
    text =
        (is_done ? "Brought back " : "This brings back ") + what + " of " + some_of(returned) + ".";
  if (taken.empty()) return text;
  return text + (text.empty() ? "" : " ") + (is_done ? "Took back " : "This takes back ") + what +
         " of " + some_of(taken) + ".";
}

std::set<std::string> forgotten_turns(View session) {
  std::set<std::string> turns;
  for (const View one : session["takenBack"].items()) {
    if (one["conversation"].is_true()) turns.insert(one["turn"].string());
  }
  return turns;
}

Result<std::string> turn_before(View session, std::string_view turn) {
  const std::set<std::string> forgotten = forgotten_turns(session);
  std::int64_t number = turn.starts_with('t') ? to_integer(turn.substr(1)).value_or(0) : 0;
  if (number < 1 || forgotten.contains(std::string(turn)))
    return not_found("turn", "the conversation has no such turn; name one from its history");
  while (forgotten.contains("t" + std::to_string(--number))) continue;
  return "t" + std::to_string(number);
}

std::optional<Content> command_in(std::string_view typed) {
  const std::string_view word = typed.substr(0, typed.find_first_of(" \t\n"));
  // With a further slash it is a path.
  if (word.size() < 2 || word.rfind('/') != 0) return std::nullopt;
  return Content{.text = std::string(trim(typed.substr(word.size()))),
                 .command = std::string(word.substr(1))};
}

std::vector<std::string> transcript_types() {
  return types<MessageAccepted, MessageChanged, TurnStarted, TurnEnded, ItemStarted, ItemUpdated,
               ItemCompleted, AskOpened, AskResolved, Notice>();
}

}  // namespace berth::api
