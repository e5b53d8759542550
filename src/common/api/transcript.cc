#include "api/transcript.h"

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

std::vector<std::string> transcript_types() {
  return types<MessageAccepted, MessageChanged, TurnStarted, TurnEnded, ItemStarted, ItemUpdated,
               ItemCompleted, AskOpened, AskResolved, Notice>();
}

}  // namespace berth::api
