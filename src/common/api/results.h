// What the API's methods reply. The reply to a change also has `replayed`.
#pragma once

#include "api/transcript.h"

namespace berth::api {

struct Nothing {};
BERTH_DESCRIBE(Nothing, (), (), ())

// What a listing reflects: subscribe after `seq` to miss nothing.
struct AsOf {
  std::int64_t seq = 0;
};
BERTH_DESCRIBE(AsOf, (), (seq), ())

struct Greeting : AsOf {
  std::string version;
  std::vector<std::string> capabilities;  // The methods' names.
  std::string journal;
  std::int64_t pid = 0;
};
BERTH_DESCRIBE(Greeting, (AsOf), (version, capabilities, journal, pid), ())

// ---- Sessions

struct WorktreeInfo {
  std::string branch;
  Nullable kept;  // Why closing left it on disk.
  std::string folder;
  std::string base;  // The branch that it lands on.
  int port = 0;
  bool branch_removed = false;
  std::vector<std::string> other_folders;  // The worktrees of the added folders.
  std::string checkout;                    // The user's, which it was made from.
};
BERTH_DESCRIBE(WorktreeInfo, (), (branch, kept, folder),
               (base, port, branch_removed, other_folders, checkout))

// A change that waits for the turn's end, or is being made.
struct Pending {
  std::optional<std::string> model;
  std::optional<std::string> account;
  bool relaunch = false;
  std::optional<std::string> cwd;
};
BERTH_DESCRIBE(Pending, (), (), (model, account, relaunch, cwd))

// How much a session needs a person, the most first.
BOOST_DEFINE_ENUM_CLASS(Attention, asking, unread, working, resting, closed)

struct SessionIdentity {
  std::string id;
  std::int64_t number = 0;
  Nullable name;
  std::string agent;
  std::string cwd;
};
BERTH_DESCRIBE(SessionIdentity, (), (id, number, name, agent, cwd), ())

struct SessionInfo : SessionIdentity, events::SessionChanged {
  Nullable turn;
  std::size_t asks = 0;
  std::size_t queued = 0;
  std::size_t held = 0;
  std::optional<Outcome> last_outcome;
  std::optional<Fault> last_error;
  std::vector<Limit> limits;
  Capabilities capabilities;
  std::vector<std::string> modes;
  Nullable effort;
  Approvals approvals = Approvals::ask;
  Nullable latest;
  bool unread = false;
  Attention attention = Attention::resting;
  std::int64_t rank = 0;  // Lists show the lowest first, and equal ones by number.
  std::optional<WorktreeInfo> worktree;
  bool relay = false;
  std::optional<double> ask_timeout;
  std::optional<Object> metadata;
  Nullable parent;
  std::optional<Pending> pending;
  Nullable launch_key;
  Millis created = 0;
  Millis changed = 0;
  std::vector<std::string> add_dirs;  // Where the agent finds them.
  std::vector<std::string> efforts;
  std::optional<Fullness> context;
  std::optional<Millis> turn_started;
  std::optional<Sandbox> sandbox;  // Unless it has none.
  bool network = false;            // In that.
  std::string maker;               // The session whose agent created it.
  bool delegate = false;
  std::string lead;
  int depth = 0;  // How many leads are above it.
  // These come only from session/get.
  std::optional<std::int64_t> seq;
  std::string problem;  // Why no turn can run.
  std::vector<TakenBack> taken_back;
  std::vector<TerminalKind> terminals;  // The kept ones that are open.
};
BERTH_DESCRIBE(SessionInfo, (SessionIdentity, events::SessionChanged),
               (turn, asks, queued, held, last_outcome, last_error, limits, capabilities, modes,
                effort, approvals, latest, unread, attention, rank, worktree, relay, ask_timeout,
                metadata, parent, pending, launch_key, created, changed),
               (seq, problem, taken_back, terminals, add_dirs, efforts, context, turn_started,
                sandbox, network, maker, delegate, lead, depth))

struct SessionList : AsOf {
  std::vector<SessionInfo> sessions;
};
BERTH_DESCRIBE(SessionList, (AsOf), (sessions), ())

struct Deleted {
  std::string session;
  std::string cwd;  // With `worktree`, since nothing else is left to tell of that.
  std::optional<WorktreeInfo> worktree;
};
BERTH_DESCRIBE(Deleted, (), (session), (cwd, worktree))

// A program for the client to run. `env` is its whole environment, and may hold secrets.
struct CommandLine {
  std::vector<std::string> argv;
  std::map<std::string, std::string> env;
  std::string cwd;
};
BERTH_DESCRIBE(CommandLine, (), (argv, env, cwd), ())

struct ToRun {
  CommandLine command;
};
BERTH_DESCRIBE(ToRun, (), (command), ())

struct KeptTerminal {
  std::string socket;
  std::string marker;
};
BERTH_DESCRIBE(KeptTerminal, (), (socket, marker), ())

BOOST_DEFINE_ENUM_CLASS(DiffSource, git, edits)

struct Omission {
  std::string path;
  std::string reason;
};
BERTH_DESCRIBE(Omission, (), (path, reason), ())

struct FileStat {
  std::string path;
  std::size_t added = 0;
  std::size_t removed = 0;
  bool binary = false;
};
BERTH_DESCRIBE(FileStat, (), (path, added, removed), (binary))

struct Diff {
  std::string diff;
  DiffSource source = DiffSource::git;
  std::vector<Omission> omitted;
  std::vector<FileStat> files;
};
BERTH_DESCRIBE(Diff, (), (diff, source, omitted, files), ())

struct Grant {
  std::string grant;
  std::string covers;
};
BERTH_DESCRIBE(Grant, (), (grant, covers), ())

struct RuleList {
  std::vector<Rule> rules;
  std::vector<Grant> grants;
  std::string notice;  // Of rules that are left out.
};
BERTH_DESCRIBE(RuleList, (), (rules, grants), (notice))

struct GrantId {
  std::string grant;
};
BERTH_DESCRIBE(GrantId, (), (grant), ())

// What rules make of an approval, or of a part of one.
struct Finding {
  std::string subject;
  Approvals decision = Approvals::ask;
  std::string rule;
  std::string why;  // It asks, where the rule does not say so.
};
BERTH_DESCRIBE(Finding, (), (subject, decision), (rule, why))

struct Ruling : Finding {
  std::vector<Finding> parts;
  std::string notice;
};
BERTH_DESCRIBE(Ruling, (Finding), (parts), (notice))

struct CommandList {
  std::vector<AgentCommand> commands;
  bool pending = false;  // The agent has not told them yet.
};
BERTH_DESCRIBE(CommandList, (), (commands), (pending))

struct PathList {
  std::vector<std::string> paths;
};
BERTH_DESCRIBE(PathList, (), (paths), ())

struct CommentId {
  std::string comment;
};
BERTH_DESCRIBE(CommentId, (), (comment), ())

struct CommentList {
  std::vector<Comment> comments;
};
BERTH_DESCRIBE(CommentList, (), (comments), ())

struct LandReply : Landed {
  std::optional<std::int64_t> seq;  // Of the last event before it began.
};
BERTH_DESCRIBE(LandReply, (Landed), (), (seq))

BOOST_DEFINE_ENUM_CLASS(PathAction, none, create, change, remove)

struct RestoredPath {
  std::string path;
  PathAction action = PathAction::none;
  bool disputed = false;  // It takes `force`.
  std::string reason;     // Why it is not restored, with `none`.
};
BERTH_DESCRIBE(RestoredPath, (), (path, action, disputed), (reason))

struct Restored {
  std::vector<RestoredPath> paths;
  std::size_t more = 0;  // Past the first 1,000.
  std::string failure;   // Why the files could not be restored at all.
};
BERTH_DESCRIBE(Restored, (), (paths), (more, failure))

struct Rewound : Restored, Halves {
  std::vector<TakenBack> turns;
  std::string last_turn;  // Only in a preview.
};
BERTH_DESCRIBE(Rewound, (Restored, Halves), (turns), (last_turn))

// ---- Messages, turns and asks

struct Sent {
  std::string message;
  Delivery delivery = Delivery::queue;  // As applied.
  std::optional<Millis> until;
  std::optional<std::int64_t> seq;  // Of the last event before it.
};
BERTH_DESCRIBE(Sent, (), (message, delivery), (until, seq))

struct MessageId {
  std::string message;
};
BERTH_DESCRIBE(MessageId, (), (message), ())

struct MessageIds {
  std::vector<std::string> messages;
};
BERTH_DESCRIBE(MessageIds, (), (messages), ())

struct MessageList : AsOf {
  std::vector<Message> messages;
};
BERTH_DESCRIBE(MessageList, (AsOf), (messages), ())

struct Stopped {
  Nullable turn;
  std::optional<Outcome> outcome;
  std::optional<ChoreKind> chore;  // That it stopped, with no turn running.
  std::size_t children = 0;        // That were working.
};
BERTH_DESCRIBE(Stopped, (), (turn, outcome), (chore, children))

struct OpenAsk : events::AskOpened {
  std::string session;
  std::int64_t number = 0;
  Nullable name;
  std::int64_t generation = 0;
  std::string turn;
  Millis time = 0;
  std::string subagent;
};
BERTH_DESCRIBE(OpenAsk, (events::AskOpened), (session, number, name, generation, turn, time),
               (subagent))

// The event that opened it, without `seq`.
inline Event opening_of(const OpenAsk& ask) {
  return {.time = ask.time,
          .session = ask.session,
          .turn = ask.turn,
          .subagent = ask.subagent,
          .type = std::string(events::AskOpened::kType),
          .data = encode<events::AskOpened>(ask)};
}

struct AskList : AsOf {
  std::vector<OpenAsk> asks;
};
BERTH_DESCRIBE(AskList, (AsOf), (asks), ())

struct Answered {
  std::string ask;
  Decision decision = Decision::deny;
};
BERTH_DESCRIBE(Answered, (), (ask, decision), ())

// ---- Host tools and relaying

struct ToolNames {
  std::vector<std::string> tools;
};
BERTH_DESCRIBE(ToolNames, (), (tools), ())

struct ToolList : AsOf {
  std::vector<Tool> tools;
  bool present = false;
  std::string client;
};
BERTH_DESCRIBE(ToolList, (AsOf), (tools, present), (client))

struct ToolOutput {
  std::string text;
  bool failed = false;
  std::vector<Image> images;
};
BERTH_DESCRIBE(ToolOutput, (), (text, failed), (images))

struct CallId {
  std::string call;
};
BERTH_DESCRIBE(CallId, (), (call), ())

struct Relayed {
  Json result;
  Json error;
};
BERTH_DESCRIBE(Relayed, (), (), (result, error))

// ---- Agents and accounts

struct AgentInfo {
  std::string agent;
  std::optional<Protocol> protocol;
  bool installed = false;
  std::string program;
  std::string problem;
  std::string sandbox;  // What enforces one, if berth knows of any.
};
BERTH_DESCRIBE(AgentInfo, (), (agent, protocol, installed), (program, problem, sandbox))

struct AgentList {
  std::vector<AgentInfo> agents;
};
BERTH_DESCRIBE(AgentList, (), (agents), ())

struct AgentDescription {
  std::string agent;
  Nullable version;
  Capabilities capabilities;
  std::vector<std::string> modes;
  Nullable model;  // Its default.
  std::vector<Model> models;
  std::string problem;  // Why it did not get ready.
  std::vector<std::string> efforts;
};
BERTH_DESCRIBE(AgentDescription, (), (agent, version, capabilities, modes, model, models),
               (problem, efforts))

struct ConversationList {
  std::vector<Adoptable> conversations;
};
BERTH_DESCRIBE(ConversationList, (), (conversations), ())

BOOST_DEFINE_ENUM_CLASS(AccountSource, config, added)

// Whose word it is that a folder's hooks and servers may run.
BOOST_DEFINE_ENUM_CLASS(TrustedBy, nobody, berth, agent)

struct Trust {
  std::string folder;  // The repository's, for a folder or worktree of one.
  TrustedBy by = TrustedBy::nobody;
  bool declined = false;             // The user has told berth no.
  std::vector<std::string> files;    // What the agent loads there only with trust.
  std::optional<Commands> commands;  // The checkout's, if they are not trusted.
  bool repository = false;
};
BERTH_DESCRIBE(Trust, (), (folder, by, declined, files), (commands, repository))

struct TrustedFolder {
  std::string folder;
  bool trusted = false;
  std::optional<Commands> commands;  // Those that were trusted last.
};
BERTH_DESCRIBE(TrustedFolder, (), (folder, trusted), (commands))

struct TrustList {
  std::vector<TrustedFolder> folders;
};
BERTH_DESCRIBE(TrustList, (), (folders), ())

struct AccountHome {
  std::string agent;
  std::string account;
  Nullable home;
};
BERTH_DESCRIBE(AccountHome, (), (agent, account, home), ())

struct AccountInfo : AccountHome {
  AccountSource source = AccountSource::config;
  std::optional<std::vector<Limit>> limits;
  std::optional<Millis> reported;
  std::vector<std::int64_t> sessions;  // The numbers of the open ones that use it.
};
BERTH_DESCRIBE(AccountInfo, (AccountHome), (source, limits, reported, sessions), ())

struct AccountList {
  std::vector<AccountInfo> accounts;
};
BERTH_DESCRIBE(AccountList, (), (accounts), ())

// ---- Schedules

struct ScheduleName {
  std::string name;
};
BERTH_DESCRIBE(ScheduleName, (), (name), ())

// It has one of `every`, `cron` and `at`.
struct Timing {
  std::optional<double> every;  // Seconds.
  std::string cron;
  std::string at;
  std::string zone;  // Empty for that of the daemon's machine.
};
BERTH_DESCRIBE(Timing, (), (), (every, cron, at, zone))

struct Schedule : ScheduleName, Timing {
  std::string text;
  std::string agent;  // Each run is a new session of it. With none, a run is a message.
  std::optional<Millis> next;
  std::int64_t runs = 0;
  std::int64_t skipped = 0;  // Due times that came while the last run was still going.
  std::optional<Millis> last_run;
  std::optional<Millis> last_skipped;
  std::optional<std::int64_t> session;  // The number of the one that it sends to, or made last.
  std::string message;                  // Of the last run.
  std::string problem;                  // Why the last due time had no run.
};
BERTH_DESCRIBE(Schedule, (ScheduleName, Timing), (text, next, runs, skipped, last_run, session),
               (agent, last_skipped, message, problem))

struct ScheduleList {
  std::vector<Schedule> schedules;
};
BERTH_DESCRIBE(ScheduleList, (), (schedules), ())

// ---- The journal

struct Subscribed : AsOf {
  std::int64_t subscription = 0;
};
BERTH_DESCRIBE(Subscribed, (AsOf), (subscription), ())

// The parameters of the notification named `event`.
struct Notification {
  std::int64_t subscription = 0;
  Event event;
};
BERTH_DESCRIBE(Notification, (), (subscription, event), ())

struct EventPage : AsOf {
  std::vector<Event> events;
  bool more = false;
};
BERTH_DESCRIBE(EventPage, (AsOf), (events, more), ())

struct EntryPage : AsOf {
  std::vector<Entry> entries;
  bool more = false;
  std::vector<Message> waiting;
};
BERTH_DESCRIBE(EntryPage, (AsOf), (entries, more, waiting), ())

// What tells a person which session a row is from.
struct SessionLabel {
  std::string session;
  std::int64_t number = 0;
  Nullable name;
  Nullable title;
  std::string agent;
};
BERTH_DESCRIBE(SessionLabel, (), (session, number, name, title, agent), ())

struct Hit : SessionLabel {
  std::int64_t seq = 0;
  Millis time = 0;
  std::string kind;  // An item's, "message" or "branch".
  std::string snippet;
  std::string turn;
};
BERTH_DESCRIBE(Hit, (SessionLabel), (seq, time, kind, snippet), (turn))

struct HitList {
  std::vector<Hit> hits;
  bool more = false;
};
BERTH_DESCRIBE(HitList, (), (hits, more), ())

struct UsageRow : SessionLabel, Usage {
  std::string day;
  Nullable account;
  std::int64_t turns = 0;
  std::int64_t unpriced = 0;  // Those of the turns whose cost the agent did not report.
  std::int64_t tree = 0;      // For a child, the number of the lead at its top.
};
BERTH_DESCRIBE(UsageRow, (SessionLabel, Usage), (day, account, turns), (unpriced, tree))

struct UsageList {
  std::vector<UsageRow> rows;
};
BERTH_DESCRIBE(UsageList, (), (rows), ())

struct Backup {
  std::string path;
  std::uint64_t bytes = 0;
  std::vector<std::int64_t> damaged;
};
BERTH_DESCRIBE(Backup, (), (path, bytes), (damaged))

}  // namespace berth::api
