// Every event of the journal. No other folder spells an event's name.
//
// A member's default is also what a value from a newer daemon reads as, so it is the cautious one.
#pragma once

#include <string_view>

#include "api/types.h"

namespace berth::api {

// A message as clients see it: with neither its headers nor its attachments' data.
struct Message {
  // What a person is shown.
  const std::string& shown() const { return display_text ? *display_text : text; }

  std::string message;
  MessageState state = MessageState::queued;
  std::string text;
  std::optional<std::string> source;
  std::optional<std::string> display_text;
  std::vector<Attachment> attachments;
  std::string mode;
  std::optional<Trace> trace;
  std::optional<Millis> until;  // When it stops being held by itself.
  std::string command;
};
BERTH_DESCRIBE(Message, (), (message, state, text),
               (source, display_text, attachments, mode, trace, until, command))

struct FileChange {
  std::string path;  // Empty in the entry that stands for those which were cut.
  std::string diff;
  std::string moved_to;
};
BERTH_DESCRIBE(FileChange, (), (path, diff), (moved_to))

BOOST_DEFINE_ENUM_CLASS(StepStatus, pending, in_progress, completed)

struct PlanStep {
  std::string text;
  StepStatus status = StepStatus::pending;
};
BERTH_DESCRIBE(PlanStep, (), (text, status), ())

// Which of these an item has depends on its kind.
struct ItemFields {
  bool is_prose() const { return kind == ItemKind::text || kind == ItemKind::reasoning; }

  std::string item;
  ItemKind kind = ItemKind::other;
  std::string name;
  std::string title;
  std::string command;
  std::string cwd;
  Json input;
  std::optional<std::int64_t> exit_code;
  std::vector<FileChange> changes;
  std::optional<std::vector<PlanStep>> steps;
  Json raw;
  std::vector<std::string> paths;  // What it works on, where the agent says.
};
BERTH_DESCRIBE(ItemFields, (), (item, kind),
               (name, title, command, cwd, input, exit_code, changes, steps, raw, paths))

namespace events {

struct MessageAccepted : Message {
  static constexpr std::string_view kType = "message.accepted";
  static constexpr std::string_view kAbout = "A message has joined the queue.";
  Delivery delivery = Delivery::queue;
};
BERTH_DESCRIBE(MessageAccepted, (Message), (delivery), ())

struct MessageChanged {
  static constexpr std::string_view kType = "message.changed";
  static constexpr std::string_view kAbout =
      "`text` follows an edit. `turn` is the turn that the message opened or joined.";
  std::string message;
  MessageState state = MessageState::queued;
  std::optional<std::string> text;
  std::string turn;
  std::string reason;
};
BERTH_DESCRIBE(MessageChanged, (), (message, state), (text, turn, reason))

struct TurnStarted {
  static constexpr std::string_view kType = "turn.started";
  static constexpr std::string_view kAbout =
      "It has no `message` if the agent began it. A `past` turn took place elsewhere: before a "
      "fork or an adoption, or in the agent's own UI.";
  bool past = false;
  std::string message;
};
BERTH_DESCRIBE(TurnStarted, (), (), (past, message))

struct TurnEnded {
  static constexpr std::string_view kType = "turn.ended";
  static constexpr std::string_view kAbout =
      "It has `error` if it failed. `mark` is the agent's own name for this point. "
      "`output` is the answer to a message with an `outputSchema`.";
  Outcome outcome = Outcome::failed;
  std::optional<Fault> error;
  std::string mark;
  std::optional<Usage> usage;
  std::optional<Millis> duration_ms;
  std::size_t files_changed = 0;
  std::optional<Fullness> context;
  Json output;
};
BERTH_DESCRIBE(TurnEnded, (), (outcome),
               (error, mark, usage, duration_ms, files_changed, context, output))

struct ItemStarted : ItemFields {
  static constexpr std::string_view kType = "item.started";
  static constexpr std::string_view kAbout = "It has the fields that are known so far.";
};
BERTH_DESCRIBE(ItemStarted, (ItemFields), (), ())

struct ItemUpdated : ItemFields {
  static constexpr std::string_view kType = "item.updated";
  static constexpr std::string_view kAbout =
      "It has the fields that changed. `text` replaces the item's text so far. `tail` is a short "
      "end that the agent keeps changing. It follows the text, and replaces the last `tail`.";
  std::optional<std::string> text;
  std::optional<std::string> tail;
};
BERTH_DESCRIBE(ItemUpdated, (ItemFields), (), (text, tail))

struct ItemDelta {
  static constexpr std::string_view kType = "item.delta";
  static constexpr std::string_view kAbout = "`text` is the new part.";
  std::string item;
  ItemKind kind = ItemKind::other;
  std::string text;
};
BERTH_DESCRIBE(ItemDelta, (), (item, kind, text), ())

struct ItemCompleted : ItemFields {
  static constexpr std::string_view kType = "item.completed";
  static constexpr std::string_view kAbout =
      "It has every field and the whole `text`, and supersedes the deltas.";
  std::string text;
  ItemStatus status = ItemStatus::failed;
};
BERTH_DESCRIBE(ItemCompleted, (ItemFields), (text, status), ())

struct AskOpened {
  static constexpr std::string_view kType = "ask.opened";
  static constexpr std::string_view kAbout =
      "An approval has `detail`, the command or diff. An `automatic` ask is resolved at once.";
  std::string ask;
  AskKind kind = AskKind::approval;
  std::string title;
  std::optional<std::string> detail;
  std::vector<Question> questions;
  std::string tool;
  std::string call;
  std::string item;
  bool automatic = false;
  std::optional<Millis> expires;
  bool markdown = false;  // Its detail is, as a plan's.
  std::string always;     // What allow_always would cover. With none, that allows it once.
  std::string rule;       // That asks for a person.
};
BERTH_DESCRIBE(AskOpened, (), (ask, kind, title),
               (detail, questions, tool, call, item, automatic, expires, markdown, always, rule))

struct AskResolved {
  static constexpr std::string_view kType = "ask.resolved";
  static constexpr std::string_view kAbout = "Each ask has exactly one.";
  std::string ask;
  Decision decision = Decision::deny;
  By by = By::system;
  std::string reason;
  std::vector<std::string> answers;
  std::string grant;  // The ask whose "always" let this one through.
  std::string rule;   // That decided.
};
BERTH_DESCRIBE(AskResolved, (), (ask, decision, by), (reason, answers, grant, rule))

struct ToolCalled {
  static constexpr std::string_view kType = "tool.called";
  static constexpr std::string_view kAbout = "A host tool waits for `client`, its owner.";
  std::string call;
  std::string name;
  Object arguments;
  std::string item;
  std::string client;
};
BERTH_DESCRIBE(ToolCalled, (), (call, name, arguments), (item, client))

struct ToolSettled {
  static constexpr std::string_view kType = "tool.settled";
  static constexpr std::string_view kAbout = "A host tool's call has ended.";
  std::string call;
  CallStatus status = CallStatus::failed;
  std::string text;
};
BERTH_DESCRIBE(ToolSettled, (), (call, status), (text))

struct AgentRequested {
  static constexpr std::string_view kType = "agent.requested";
  static constexpr std::string_view kAbout = "A relayed request waits for `agent/answer`.";
  std::string call;
  std::string method;
  Json params;
  std::string client;
};
BERTH_DESCRIBE(AgentRequested, (), (call, method, params), (client))

struct AgentNotified {
  static constexpr std::string_view kType = "agent.notified";
  static constexpr std::string_view kAbout = "A relayed notification.";
  std::string method;
  Json params;
};
BERTH_DESCRIBE(AgentNotified, (), (method, params), ())

struct LimitsChanged {
  static constexpr std::string_view kType = "limits.changed";
  static constexpr std::string_view kAbout =
      "The account's rate limits, as the agent reports them.";
  std::vector<Limit> limits;
};
BERTH_DESCRIBE(LimitsChanged, (), (limits), ())

struct SessionChanged {
  static constexpr std::string_view kType = "session.changed";
  static constexpr std::string_view kAbout =
      "One of these fields has changed, or the name, effort or approvals.";
  Status status = Status::starting;
  Nullable reason;
  std::int64_t generation = 0;
  Nullable conversation;
  Nullable model;
  Nullable account;
  Nullable title;
  std::string mode;  // Empty for the one that the agent starts in.
  std::optional<Stall> stall;
  std::optional<ChoreKind> chore;
  std::optional<Changes> changes;
  std::string background;  // Work that goes on between turns.
  std::optional<Children> children;
  std::optional<Activity> activity;  // While it is `external`, if the agent tells.

  bool operator==(const SessionChanged&) const = default;
};
BERTH_DESCRIBE(SessionChanged, (),
               (status, reason, generation, conversation, model, account, title),
               (mode, stall, chore, changes, background, children, activity))

struct UiWaiting {
  static constexpr std::string_view kType = "ui.waiting";
  static constexpr std::string_view kAbout =
      "The agent's own terminal UI has begun `asking`, or has ended its work and is `idle`.";
  Activity activity = Activity::idle;
};
BERTH_DESCRIBE(UiWaiting, (), (activity), ())

struct SessionSeen {
  static constexpr std::string_view kType = "session.seen";
  static constexpr std::string_view kAbout = "The session is no longer `unread`.";
};
BERTH_DESCRIBE(SessionSeen, (), (), ())

struct SessionRewound : Halves {
  static constexpr std::string_view kType = "session.rewound";
  static constexpr std::string_view kAbout =
      "`turns` are those whose standing changed, each with the halves that are now taken back. A "
      "`notice` follows once the files are restored.";
  std::string rewind;
  std::string undoes;
  std::vector<TakenBack> turns;
  Object left;  // What the daemon needs in order to go back to the conversation.
};
BERTH_DESCRIBE(SessionRewound, (Halves), (rewind, turns), (undoes, left))

struct CommentAdded : Comment {
  static constexpr std::string_view kType = "comment.added";
  static constexpr std::string_view kAbout = "Its lines are those of that moment.";
};
BERTH_DESCRIBE(CommentAdded, (Comment), (), ())

struct CommentRemoved {
  static constexpr std::string_view kType = "comment.removed";
  static constexpr std::string_view kAbout = "With `message`, it was sent in that.";
  std::string comment;
  std::string message;
};
BERTH_DESCRIBE(CommentRemoved, (), (comment), (message))

struct LandingEnded : Landed {
  static constexpr std::string_view kType = "landing.ended";
  static constexpr std::string_view kAbout = "Only with the outcome `landed` has the base moved.";
};
BERTH_DESCRIBE(LandingEnded, (Landed), (), ())

struct SessionDeleted {
  static constexpr std::string_view kType = "session.deleted";
  static constexpr std::string_view kAbout = "It is the only event left of the session.";
};
BERTH_DESCRIBE(SessionDeleted, (), (), ())

struct Notice {
  static constexpr std::string_view kType = "notice";
  static constexpr std::string_view kAbout =
      "Something that a person should know. With `outputOf` it is the next output of the "
      "repository's `setup`, `teardown` or `check`.";
  std::string text;
  std::string output_of;
  bool compacted = false;  // It marks a compaction.
};
BERTH_DESCRIBE(Notice, (), (text), (output_of, compacted))

using All =
    boost::mp11::mp_list<MessageAccepted, MessageChanged, TurnStarted, TurnEnded, ItemStarted,
                         ItemUpdated, ItemDelta, ItemCompleted, AskOpened, AskResolved, ToolCalled,
                         ToolSettled, AgentRequested, AgentNotified, LimitsChanged, SessionChanged,
                         UiWaiting, SessionSeen, SessionRewound, CommentAdded, CommentRemoved,
                         LandingEnded, SessionDeleted, Notice>;

// For the `types` of a read or a subscription.
template <class... Events>
std::vector<std::string> types() {
  return {std::string(Events::kType)...};
}

}  // namespace events

// Stands for events that cannot be read.
inline events::Notice damage_notice() {
  return {"The journal is damaged here, so something is missing; see `berth doctor`."};
}

// An event as it travels. Its type may be newer than this program.
struct Event {
  template <class... Events>
  bool is() const {
    return ((type == Events::kType) || ...);
  }

  template <class T>
  std::optional<T> as() const {
    return is<T>() ? std::optional(decode_leniently<T>(data)) : std::nullopt;
  }

  bool is_of_an_item() const {
    using namespace events;
    return is<ItemStarted, ItemUpdated, ItemDelta, ItemCompleted>();
  }

  std::int64_t seq = 0;
  Millis time = 0;
  std::string session;
  Nullable turn;
  std::string subagent;
  std::string type;
  Json data;
};
BERTH_DESCRIBE(Event, (), (seq, time, session, turn, type, data), (subagent))

}  // namespace berth::api
