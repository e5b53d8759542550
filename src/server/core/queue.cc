#include "core/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace berth::core {
namespace {

std::size_t size_of(const Content& content) { return print_json(encode_object(content)).size(); }

Result<> check_one(std::size_t bytes) {
  if (bytes <= kMaxMessageBytes) return {};
  return fail(ErrorKind::too_large,
              fmt::format("the message is over {} MiB; put the text in a file and name that",
                          kMaxMessageBytes / kMiB));
}

bool is_waiting(MessageState state) {
  return state == MessageState::queued || state == MessageState::held;
}

// Headers may be secret and attachment data is bulky, so clients see neither.
api::Message public_form(const Message& message) {
  const Content& content = message.content;
  api::Message form{.message = message.id,
                    .state = message.state,
                    .text = content.text,
                    .source = content.source,
                    .display_text = content.display_text,
                    .mode = content.mode,
                    .trace = content.trace,
                    .until = message.until,
                    .command = content.command};
  for (const Attachment& one : content.attachments) {
    form.attachments.push_back({one.type, one.path, one.name, one.media_type});
  }
  return form;
}

}  // namespace

Queue::Queue(Counters& counters, std::vector<Message> messages, Step& step)
    : counters_(counters), messages_(std::move(messages)), step_(step) {
  sort();
}

Result<> Queue::check(const Content& content) const {
  if (messages_.size() - count(MessageState::sent) >= kMaxQueuedMessages) {
    return fail(
        ErrorKind::busy,
        fmt::format("the queue is full at {} messages; wait for some to run, or remove some",
                    kMaxQueuedMessages));
  }
  return check_bytes(size_of(content), 0);
}

Result<> Queue::check_size(const Content& content) { return check_one(size_of(content)); }

Result<> Queue::check_bytes(std::size_t bytes, std::size_t freed) const {
  BERTH_TRY(check_one(bytes));
  std::size_t total = bytes;
  for (const Message& message : messages_) total += message.bytes;
  if (total - freed > kMaxQueuedBytes) {
    return fail(ErrorKind::busy,
                fmt::format("the queue is full at {} MiB; wait for messages to run, or remove some",
                            kMaxQueuedBytes / kMiB));
  }
  return {};
}

std::string Queue::accept(Content content, Delivery delivery, const std::string& joins,
                          std::optional<Millis> until) {
  const std::size_t bytes = size_of(content);
  Message message{{.id = fmt::format("m{}", ++counters_.messages),
                   .state = until ? MessageState::held : MessageState::queued,
                   .position = ++counters_.positions,
                   .urgent = delivery == Delivery::steer,
                   .joins = joins,
                   .until = until,
                   .bytes = bytes},
                  std::move(content)};
  if (message.urgent && joins.empty()) delivery = Delivery::queue;
  step_.emit(events::MessageAccepted{public_form(message), delivery});
  step_.messages.insert(message.id);
  step_.contents.insert(message.id);
  std::string id = message.id;
  messages_.push_back(std::move(message));
  sort();
  return id;
}

std::string Queue::recount(std::string_view text, const std::string& turn) {
  std::string id = fmt::format("m{}", ++counters_.messages);
  const events::MessageAccepted accepted{{id, MessageState::delivered, std::string(text)}};
  step_.emit_as<events::MessageAccepted>(fit_fields(accepted), turn);
  return id;
}

Result<> Queue::edit(const std::string& id, std::string text) {
  BERTH_TRY(find_waiting(id));
  Message& message = at(id);
  if (!message.content.command.empty())
    return fail(ErrorKind::conflict,
                fmt::format("message {} is a command; remove it, and run it anew", id));
  Content content = message.content;
  content.text = std::move(text);
  content.display_text.reset();  // It stood for the old text.
  const std::size_t bytes = size_of(content);
  BERTH_TRY(check_bytes(bytes, message.bytes));
  message.content = std::move(content);
  message.bytes = bytes;
  step_.contents.insert(id);
  step_.messages.insert(id);
  step_.emit(events::MessageChanged{id, message.state, message.content.text});
  return {};
}

void Queue::change(const std::string& id, MessageState state, std::string_view turn,
                   std::string_view reason) {
  step_.emit(events::MessageChanged{id, state, {}, std::string(turn), std::string(reason)}, turn);
  step_.messages.insert(id);
  Message& message = at(id);
  message.state = state;
  if (!is_waiting(state) && state != MessageState::sent) {
    messages_.erase(messages_.begin() + (&message - messages_.data()));
  }
}

void Queue::take_back(const std::string& id) {
  Message& message = at(id);
  message.joins.clear();
  step_.messages.insert(id);
  if (message.state == MessageState::sent) {
    change(id, message.is_cancelled ? MessageState::withdrawn : MessageState::queued, {},
           "the agent did not take it into the running turn");
  }
}

void Queue::cancel(const std::string& id) {
  if (find(id) == nullptr) return;
  if (is_waiting(at(id).state)) return change(id, MessageState::withdrawn);
  at(id).is_cancelled = true;
  step_.messages.insert(id);
}

void Queue::hold(std::int64_t mark, std::string_view reason) {
  for (const Message& message : messages_) {
    if (message.state == MessageState::queued && message.position <= mark) {
      change(message.id, MessageState::held, {}, reason);
    }
  }
}

std::optional<Millis> Queue::next_release() const {
  std::optional<Millis> next;
  for (const Message& message : messages_) next = earliest(next, message.until);
  return next;
}

std::vector<std::string> Queue::resume(std::optional<Millis> now) {
  std::vector<std::string> resumed;
  for (Message& message : messages_) {
    if (message.state != MessageState::held) continue;
    if (now && (!message.until || message.until > now)) continue;
    message.until.reset();
    message.position = ++counters_.positions;
    message.urgent = false;
    change(message.id, MessageState::queued);
    resumed.push_back(message.id);
  }
  sort();
  return resumed;
}

const Message* Queue::find(const std::string& id) const {
  const auto found = std::ranges::find(messages_, id, &Message::id);
  return found != messages_.end() ? &*found : nullptr;
}

Result<const Message*> Queue::find_waiting(const std::string& id) const {
  const Message* message = find(id);
  if (message != nullptr && is_waiting(message->state)) return message;
  if (was_issued(id, 'm', counters_.messages)) {
    return fail(ErrorKind::conflict,
                fmt::format("message {} has left the queue; the log shows what became of it", id));
  }
  return not_found("message",
                   fmt::format("there is no message {}; list the queue for the ids", fit_note(id)));
}

const Message* Queue::first_queued() const {
  const auto found = std::ranges::find(messages_, MessageState::queued, &Message::state);
  return found != messages_.end() ? &*found : nullptr;
}

std::vector<std::string> Queue::joining(const std::string& turn) const {
  std::vector<std::string> ids;
  for (const Message& message : messages_) {
    if (!message.urgent) break;
    if (message.joins == turn) ids.push_back(message.id);
  }
  return ids;
}

std::size_t Queue::count(MessageState state) const {
  return static_cast<std::size_t>(std::ranges::count(messages_, state, &Message::state));
}

std::vector<api::Message> Queue::list(bool with_sent) const {
  std::vector<api::Message> list;
  std::size_t bytes = 0;
  for (const MessageState state : {MessageState::sent, MessageState::queued, MessageState::held}) {
    for (const Message& message : messages_) {
      if (message.state != state ||
          (state == MessageState::sent && !with_sent && message.joins.empty()))
        continue;
      api::Message form = public_form(message);
      // The whole list has to fit in one frame.
      bytes += print_json(encode(form)).size();
      if (bytes > kMaxMessageBytes) form = {message.id, state, cut(message.content.text, kKiB)};
      list.push_back(std::move(form));
    }
  }
  return list;
}

Message& Queue::at(const std::string& id) {
  const auto found = std::ranges::find(messages_, id, &Message::id);
  return messages_.at(static_cast<std::size_t>(found - messages_.begin()));
}

void Queue::sort() {
  std::ranges::sort(messages_, {},
                    [](const Message& m) { return std::tuple(!m.urgent, m.position); });
}

}  // namespace berth::core
