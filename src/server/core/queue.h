// A session's messages, from their acceptance until the agent has them or never will.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/limits.h"
#include "core/step.h"

namespace berth::core {

inline constexpr std::size_t kMaxQueuedMessages = 1000;
inline constexpr std::size_t kMaxQueuedBytes = 256 * kMiB;
inline constexpr std::size_t kMaxMessageBytes = 48 * kMiB;

// Each is stored as a row of its own, so that a long queue costs nothing to keep.
struct Envelope {
  std::string id;
  MessageState state = MessageState::queued;
  std::int64_t position = 0;    // Rises with each acceptance, and each return from being held.
  bool urgent = false;          // Meant as a steer, so it goes ahead of the others.
  std::string joins;            // The open turn that it is to join.
  std::optional<Millis> until;  // When it stops being held by itself, in wall time.
  bool is_cancelled = false;    // After it was sent, so it does not return to the queue.
  std::size_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(Envelope, (),
                      (id, state, position, urgent, joins, until, is_cancelled, bytes))

// The two are stored apart, since the envelope changes more often and the content may be large.
struct Message : Envelope {
  Content content;
};
BOOST_DESCRIBE_STRUCT(Message, (Envelope), (content))

class Queue {
 public:
  // The stored state of the queue itself.
  struct Counters {
    std::int64_t messages = 0;
    std::int64_t positions = 0;
  };

  Queue(Counters& counters, std::vector<Message> messages, Step& step);

  // Whether the queue has room for it.
  Result<> check(const Content& content) const;
  static Result<> check_size(const Content& content);
  // `joins` is the open turn, for a steer that can join it.
  std::string accept(Content content, Delivery delivery, const std::string& joins,
                     std::optional<Millis> until = {});
  // For a message that the agent got elsewhere.
  std::string recount(std::string_view text, const std::string& turn);
  Result<> edit(const std::string& id, std::string text);

  // A state that is final takes the message out of the queue.
  void change(const std::string& id, MessageState state, std::string_view turn = {},
              std::string_view reason = {});
  // A steer that did not join its turn waits for one of its own.
  void take_back(const std::string& id);
  // Withdraws it now or, if it has been sent, should it come back. Any other id is passed over.
  void cancel(const std::string& id);

  // Holds the queued messages whose position is at most `mark`.
  void hold(std::int64_t mark, std::string_view reason);
  // All the held ones or, given a time, those whose hold has run out by then.
  std::vector<std::string> resume(std::optional<Millis> now = {});
  std::optional<Millis> next_release() const;
  std::int64_t mark() const { return counters_.positions; }

  const Message* find(const std::string& id) const;
  // An error unless it is queued or held.
  Result<const Message*> find_waiting(const std::string& id) const;
  const Message* first_queued() const;
  std::vector<std::string> joining(const std::string& turn) const;
  std::size_t count(MessageState state) const;

  // The waiting messages as clients see them, in the order in which they would run.
  std::vector<api::Message> list(bool with_sent = false) const;

 private:
  Message& at(const std::string& id);
  Result<> check_bytes(std::size_t bytes, std::size_t freed) const;
  void sort();

  Counters& counters_;
  std::vector<Message> messages_;
  Step& step_;
};
BOOST_DESCRIBE_STRUCT(Queue::Counters, (), (messages, positions))

}  // namespace berth::core
