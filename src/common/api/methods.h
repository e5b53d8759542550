// Every method of the API. A struct's members are its parameters, apart from `session`, `opId` and
// `ifGeneration`, which follow from its kind and scope.
#pragma once

#include "api/results.h"

namespace berth::api {

enum class Kind : std::uint8_t {
  read,       // Answered at once.
  slow_read,  // Changes nothing, and is answered later.
  change,     // Takes `opId`, and is answered once its effect is stored.
};

// Which sessions `session` may name.
enum class Scope : std::uint8_t { none, one, one_or_all };

template <class Result>
struct Method {
  using Reply = Result;

  std::string_view name;
  Kind kind = Kind::read;
  Scope scope = Scope::none;
  std::string_view about;
};

template <class Params>
using ReplyTo = typename decltype(Params::kMethod)::Reply;

// ---- The daemon

struct Hello {
  static constexpr Method<Greeting> kMethod{"hello", Kind::read, Scope::none,
                                            "Describes the daemon. `capabilities` are the methods' "
                                            "names, and `journal` is the journal's id."};
};
BERTH_DESCRIBE(Hello, (), (), ())

struct StopDaemon {
  static constexpr Method<Nothing> kMethod{"daemon/stop", Kind::read, Scope::none,
                                           "Ends the daemon. Agents keep running."};
};
BERTH_DESCRIBE(StopDaemon, (), (), ())

// ---- Agents and accounts

struct ListAgents {
  static constexpr Method<AgentList> kMethod{
      "agent/list", Kind::read, Scope::none,
      "Lists the known and the configured agents. It starts nothing."};
  std::string cwd = "/";
  std::map<std::string, std::string> env;
};
BERTH_DESCRIBE(ListAgents, (), (), (cwd, env))

// Which agent, and where to look for it.
struct Whereabouts {
  std::string agent;
  std::string cwd = "/";
  std::string account;
  std::map<std::string, std::string> env;
};
BERTH_DESCRIBE(Whereabouts, (), (agent, cwd), (account, env))

struct DescribeAgent : Whereabouts {
  static constexpr Method<AgentDescription> kMethod{
      "agent/describe", Kind::slow_read, Scope::none,
      "Starts an agent for a moment, outside any session, and tells what it can do."};
};
BERTH_DESCRIBE(DescribeAgent, (Whereabouts), (), ())

struct GetAgentCommand : Whereabouts {
  static constexpr Method<ToRun> kMethod{
      "agent/command", Kind::read, Scope::none,
      "Gives the agent's command as the config has it, for a client that speaks its protocol."};
};
BERTH_DESCRIBE(GetAgentCommand, (Whereabouts), (), ())

struct ListConversations : Whereabouts {
  static constexpr Method<ConversationList> kMethod{
      "conversation/list", Kind::slow_read, Scope::none,
      "Lists the agent's conversations that no session holds: the newest 200."};
};
BERTH_DESCRIBE(ListConversations, (Whereabouts), (), ())

struct ListAccounts {
  static constexpr Method<AccountList> kMethod{
      "account/list", Kind::read, Scope::none,
      "Lists the accounts, with the limits that each last reported."};
  std::string agent;
  std::map<std::string, std::string> env;
};
BERTH_DESCRIBE(ListAccounts, (), (), (agent, env))

struct LogIn : Whereabouts {
  static constexpr Method<ToRun> kMethod{
      "account/login", Kind::read, Scope::none,
      "Gives the agent's own sign-in for an account, for the client to run."};
};
BERTH_DESCRIBE(LogIn, (Whereabouts), (), ())

struct AccountName {
  std::string agent;
  std::string account;
};
BERTH_DESCRIBE(AccountName, (), (agent, account), ())

struct AddAccount : AccountName {
  static constexpr Method<AccountInfo> kMethod{
      "account/add", Kind::change, Scope::none,
      "Adds an account. Its home is by default a new folder in the state folder."};
  std::string home;
};
BERTH_DESCRIBE(AddAccount, (AccountName), (), (home))

struct RemoveAccount : AccountName {
  static constexpr Method<AccountHome> kMethod{
      "account/remove", Kind::change, Scope::none,
      "Forgets an account that no open session uses. Its home stays on disk."};
};
BERTH_DESCRIBE(RemoveAccount, (AccountName), (), ())

struct GetTrust : Whereabouts {
  static constexpr Method<Trust> kMethod{
      "trust/get", Kind::read, Scope::none,
      "Tells whether the agent would run the hooks and servers that the folder configures."};
};
BERTH_DESCRIBE(GetTrust, (Whereabouts), (), ())

struct SetTrust {
  static constexpr Method<TrustedFolder> kMethod{
      "trust/set", Kind::change, Scope::none,
      "Trusts a folder, with the rest of its repository and its worktrees, or declines to. It "
      "applies from each session's next launch. It covers the commands that the folder's checkout "
      "has now, and is `stale` if those are not `commands`. No agent may give it."};
  std::string cwd;
  bool trusted = false;
  std::optional<Commands> commands;
};
BERTH_DESCRIBE(SetTrust, (), (cwd, trusted), (commands))

struct ListTrust {
  static constexpr Method<TrustList> kMethod{"trust/list", Kind::read, Scope::none,
                                             "Lists the folders that were trusted or declined."};
};
BERTH_DESCRIBE(ListTrust, (), (), ())

// ---- Sessions

// What the creating client chose, and any client may see.
struct Settings {
  bool is_sandboxed() const { return sandbox == Sandbox::workspace; }

  std::string agent;
  std::string cwd;
  std::string name;
  std::string title;
  std::string model;
  std::string effort;
  std::string account;
  Approvals approvals = Approvals::ask;
  std::optional<double> ask_timeout;
  std::optional<Object> metadata;
  bool relay = false;  // Clients may speak the agent's own protocol through berth.
  std::vector<std::string> add_dirs;
  std::optional<Sandbox> sandbox;  // The config has the default of these two.
  std::optional<bool> network;
  bool delegate = false;  // Its agent gets tools that start and lead other sessions.
};
BERTH_DESCRIBE(Settings, (), (agent),
               (cwd, name, title, model, effort, account, approvals, ask_timeout, metadata, relay,
                add_dirs, sandbox, network, delegate))

struct AgentRequest {
  std::string method;
  Object params;
};
BERTH_DESCRIBE(AgentRequest, (), (method), (params))

// How a client that speaks the agent's own protocol would start the agent. It needs `relay`.
struct Startup {
  std::vector<std::string> arguments;
  // A session that is on an account does without these two.
  std::vector<std::string> sign_in_arguments;
  std::map<std::string, std::string> sign_in_env;
  std::vector<AgentRequest> requests;  // They come before the conversation opens.
};
BERTH_DESCRIBE(Startup, (), (), (arguments, sign_in_arguments, sign_in_env, requests))

// The part of a session's creation that no client sees again, since it may hold secrets.
struct Setup {
  std::map<std::string, std::string> env;
  std::string instructions;
  std::vector<McpServer> mcp_servers;
  Object options;
  std::optional<Startup> startup;
  std::map<std::string, std::int64_t> traits;  // Such as the umask. The caller's own fill it up.
};
BERTH_DESCRIBE(Setup, (), (), (env, instructions, mcp_servers, options, startup, traits))

// With `env`, it replaces these two of a session's setup.
struct Renewal {
  std::optional<std::map<std::string, std::string>> env;
  std::map<std::string, std::int64_t> traits;
};
BERTH_DESCRIBE(Renewal, (), (), (env, traits))

struct OwnedTools {
  std::vector<Tool> tools;
  std::string client;
};
BERTH_DESCRIBE(OwnedTools, (), (), (tools, client))

struct Create : Settings, Setup, OwnedTools {
  static constexpr Method<SessionInfo> kMethod{
      "session/create", Kind::change, Scope::none,
      "Creates a session, and replies once its agent is ready. An empty `worktree` gets a name "
      "from `task`, or else the title."};
  std::string id;
  std::string resume;
  std::optional<std::string> worktree;
  std::string base;
  std::string task;
};
BERTH_DESCRIBE(Create, (Settings, Setup, OwnedTools), (), (id, resume, worktree, base, task))

struct Fork : Renewal {
  static constexpr Method<SessionInfo> kMethod{
      "session/fork", Kind::change, Scope::one,
      "Creates a session with this one's settings, and its history up to the turn `at` or the last "
      "that ended. Another `agent` is told that history, and has its own `model` and `account`."};
  std::string at;
  std::string id;
  std::string name;
  std::string title;
  std::string agent;
  std::string model;
  std::string account;
};
BERTH_DESCRIBE(Fork, (Renewal), (), (at, id, name, title, agent, model, account))

struct ListSessions {
  static constexpr Method<SessionList> kMethod{
      "session/list", Kind::read, Scope::none,
      "Lists the open sessions by number; with `all`, the closed ones too."};
  bool all = false;
};
BERTH_DESCRIBE(ListSessions, (), (), (all))

struct GetSession {
  static constexpr Method<SessionInfo> kMethod{"session/get", Kind::read, Scope::one,
                                               "Gives one session, with `seq`."};
};
BERTH_DESCRIBE(GetSession, (), (), ())

struct Update {
  static constexpr Method<SessionInfo> kMethod{
      "session/update", Kind::change, Scope::one,
      "Replies once the change is made. The account `default` is none. During a turn a model, "
      "account or folder is `busy`, unless `whenIdle` lets it wait for the turn's end. With `wait` "
      "false it "
      "replies once the change is stored."};
  std::optional<std::string> title;
  std::optional<std::string> model;
  std::optional<std::string> account;
  std::optional<std::string> mode;
  std::optional<double> ask_timeout;
  std::optional<std::string> cwd;
  bool when_idle = false;
  bool wait = true;
  std::optional<std::string> effort;
  std::optional<std::string> name;
  std::optional<Approvals> approvals;
};
BERTH_DESCRIBE(Update, (), (),
               (title, model, account, mode, ask_timeout, cwd, when_idle, wait, effort, name,
                approvals))

struct Relaunch : Renewal {
  static constexpr Method<SessionInfo> kMethod{
      "session/relaunch", Kind::change, Scope::one,
      "Resumes the conversation in a new process. With `env`, that replaces the stored "
      "environment. With `fromLog`, a new conversation is told the log."};
  bool when_idle = false;
  bool wait = true;
  bool from_log = false;
};
BERTH_DESCRIBE(Relaunch, (Renewal), (), (when_idle, wait, from_log))

struct SetUp {
  static constexpr Method<SessionInfo> kMethod{
      "session/setup", Kind::change, Scope::one,
      "Replaces what the agent is launched with, and relaunches a running one if that differs. If "
      "that fails, the old ones stay."};
  std::optional<std::string> instructions;
  std::optional<std::vector<McpServer>> mcp_servers;
  std::optional<Object> options;
  std::optional<Startup> startup;
  bool when_idle = false;
  bool wait = true;
};
BERTH_DESCRIBE(SetUp, (), (), (instructions, mcp_servers, options, startup, when_idle, wait))

struct LendTo {
  static constexpr Method<SessionInfo> kMethod{
      "session/lend", Kind::change, Scope::one,
      "Ends the agent, and lends the conversation for as long as process `pid` lives."};
  int pid = 0;
};
BERTH_DESCRIBE(LendTo, (), (pid), ())

struct GetCommand {
  static constexpr Method<ToRun> kMethod{
      "session/command", Kind::read, Scope::one,
      "Gives the agent's own terminal UI on a lent session. With `remote`, the address of a `berth "
      "app-server`, it is Codex's UI as a client of that, and needs no loan."};
  std::string remote;
};
BERTH_DESCRIBE(GetCommand, (), (), (remote))

struct Reclaim {
  static constexpr Method<SessionInfo> kMethod{
      "session/reclaim", Kind::change, Scope::one,
      "Ends what runs on a lent conversation, and resumes it with what was said meanwhile."};
};
BERTH_DESCRIBE(Reclaim, (), (), ())

struct KeepTerminal {
  static constexpr Method<KeptTerminal> kMethod{
      "session/terminal", Kind::change, Scope::one,
      "Gives the tmux socket of a kept terminal. Closing the session ends every process that has "
      "`marker` as its `BERTH_KEEPER`."};
  TerminalKind kind = TerminalKind::ui;
};
BERTH_DESCRIBE(KeepTerminal, (), (kind), ())

struct See {
  static constexpr Method<SessionInfo> kMethod{
      "session/seen", Kind::change, Scope::one,
      "Says that a person has seen how the last turn ended."};
};
BERTH_DESCRIBE(See, (), (), ())

struct GetDiff {
  static constexpr Method<Diff> kMethod{
      "session/diff", Kind::slow_read, Scope::one,
      "Gives a patch of what the session changed, or the turn `turn`, up to 16 MiB. `omitted` "
      "names what is not in it. `source` is `git`, or `edits` where there is only what the agent "
      "reported. `paths` are files, folders or patterns, and `dir` is one of the session's "
      "folders. `context` is the number of lines around each change, 3 by default."};
  std::string turn;
  std::vector<std::string> paths;
  std::string dir;
  std::optional<std::size_t> context;
};
BERTH_DESCRIBE(GetDiff, (), (), (turn, paths, dir, context))

struct ListRules {
  static constexpr Method<RuleList> kMethod{
      "rule/list", Kind::read, Scope::one_or_all,
      "Lists a session's rules and grants, or else the rules that a new one in `cwd` would have."};
  std::string cwd = "/";
  std::map<std::string, std::string> env;
};
BERTH_DESCRIBE(ListRules, (), (), (cwd, env))

struct CheckRules : ListRules {
  static constexpr Method<Ruling> kMethod{
      "rule/check", Kind::slow_read, Scope::one_or_all,
      "Tells what those rules make of a command line, and why."};
  std::string command;
};
BERTH_DESCRIBE(CheckRules, (ListRules), (command), ())

struct RemoveGrant {
  static constexpr Method<GrantId> kMethod{"grant/remove", Kind::change, Scope::one,
                                           "Takes back an `allow_always`."};
  std::string grant;
};
BERTH_DESCRIBE(RemoveGrant, (), (grant), ())

struct ListCommands {
  static constexpr Method<CommandList> kMethod{
      "command/list", Kind::read, Scope::one,
      "Lists the agent's slash commands and skills, for the `command` of a message. With `pending` "
      "it has not told them yet."};
};
BERTH_DESCRIBE(ListCommands, (), (), ())

struct FindFiles {
  static constexpr Method<PathList> kMethod{"file/find", Kind::slow_read, Scope::one,
                                            "Gives the 50 files in the session's folder whose "
                                            "paths best match `text`, without ignored ones."};
  std::string text;
};
BERTH_DESCRIBE(FindFiles, (), (), (text))

struct AddComment {
  static constexpr Method<Comment> kMethod{
      "comment/add", Kind::change, Scope::one,
      "Stores a comment on lines of a file, counted from 1. `quote` is those lines as the person "
      "saw them: the comment goes to where they are now, or else is `outdated`."};
  std::string path;
  std::size_t line = 0;
  std::size_t last_line = 0;
  std::string text;
  std::string quote;
};
BERTH_DESCRIBE(AddComment, (), (path, line, text), (last_line, quote))

struct ListComments {
  static constexpr Method<CommentList> kMethod{
      "comment/list", Kind::slow_read, Scope::one,
      "Lists the comments that are not sent, at the lines where they are now."};
};
BERTH_DESCRIBE(ListComments, (), (), ())

struct RemoveComment {
  static constexpr Method<CommentId> kMethod{"comment/remove", Kind::change, Scope::one,
                                             "Removes a comment."};
  std::string comment;
};
BERTH_DESCRIBE(RemoveComment, (), (comment), ())

struct SendComments {
  static constexpr Method<Sent> kMethod{"comment/send", Kind::change, Scope::one,
                                        "Sends all comments as one message, and removes them."};
};
BERTH_DESCRIBE(SendComments, (), (), ())

struct Land {
  static constexpr Method<LandReply> kMethod{
      "session/land", Kind::change, Scope::one,
      "Commits the worktree, brings in the base, runs the check and moves the base; or with `pr` "
      "pushes and opens a pull request. It replies with the `outcome`, good or bad. With `wait` "
      "false that is `running`, and `landing.ended` has the last."};
  std::string message;
  std::string base;
  bool squash = false;
  bool fix = false;
  bool pr = false;
  bool wait = true;
};
BERTH_DESCRIBE(Land, (), (), (message, base, squash, fix, pr, wait))

struct RewindChoice {
  std::string to;
  bool undo = false;
  bool files_only = false;
  bool conversation_only = false;
};
BERTH_DESCRIBE(RewindChoice, (), (), (to, undo, files_only, conversation_only))

struct Rewind : RewindChoice {
  static constexpr Method<Rewound> kMethod{
      "session/rewind", Kind::change, Scope::one,
      "Takes back the last turn, or all after `to`, or with `undo` the last rewind. Without "
      "`force` it is a `conflict` if a path is disputed. With `ifTurn` it is `stale` unless that "
      "is the newest turn."};
  bool force = false;
  std::string if_turn;
};
BERTH_DESCRIBE(Rewind, (RewindChoice), (), (force, if_turn))

struct PreviewRewind : RewindChoice {
  static constexpr Method<Rewound> kMethod{
      "rewind/preview", Kind::slow_read, Scope::one,
      "Tells what that rewind would do. `lastTurn` is for its `ifTurn`."};
};
BERTH_DESCRIBE(PreviewRewind, (RewindChoice), (), ())

struct Close {
  static constexpr Method<SessionInfo> kMethod{
      "session/close", Kind::change, Scope::one,
      "Stops the turn and ends the process tree. The history stays. With `discard` its worktree "
      "goes whatever it holds, also if it is closed already."};
  bool discard = false;
};
BERTH_DESCRIBE(Close, (), (), (discard))

struct Restore : Renewal {
  static constexpr Method<SessionInfo> kMethod{
      "session/restore", Kind::change, Scope::one,
      "Reopens a closed session on its conversation. `env` and `fromLog` are as for a relaunch."};
  bool from_log = false;
};
BERTH_DESCRIBE(Restore, (Renewal), (), (from_log))

struct Delete {
  static constexpr Method<Deleted> kMethod{"session/delete", Kind::change, Scope::one,
                                           "Closes a session, then erases its history."};
  bool discard = false;
};
BERTH_DESCRIBE(Delete, (), (), (discard))

// ---- Messages, turns and asks

struct Send : Content {
  static constexpr Method<Sent> kMethod{
      "message/send", Kind::change, Scope::one,
      "Accepts a message. The reply's `delivery` is the one applied, and its `seq` is that of the "
      "last event before the message."};
  Delivery delivery = Delivery::queue;
  bool at_reset = false;
  std::string if_turn;
};
BERTH_DESCRIBE(Send, (Content), (), (delivery, at_reset, if_turn))

struct Edit {
  static constexpr Method<MessageId> kMethod{"message/edit", Kind::change, Scope::one,
                                             "Changes the text of a waiting message."};
  std::string message;
  std::string text;
};
BERTH_DESCRIBE(Edit, (), (message, text), ())

struct Withdraw {
  static constexpr Method<MessageId> kMethod{"message/withdraw", Kind::change, Scope::one,
                                             "Removes a waiting message."};
  std::string message;
};
BERTH_DESCRIBE(Withdraw, (), (message), ())

struct Cancel {
  static constexpr Method<Stopped> kMethod{
      "message/cancel", Kind::change, Scope::one,
      "Withdraws those of the messages that the agent has not taken, and stops the turn if one of "
      "them opened it. With `unprompted` it also stops a turn that the agent began."};
  std::vector<std::string> messages;
  bool unprompted = false;
};
BERTH_DESCRIBE(Cancel, (), (messages), (unprompted))

struct ListQueue {
  static constexpr Method<MessageList> kMethod{
      "queue/list", Kind::read, Scope::one,
      "Lists the waiting messages, in the order in which they would run. A steer that the agent "
      "has yet to take is `sent`."};
};
BERTH_DESCRIBE(ListQueue, (), (), ())

struct ResumeQueue {
  static constexpr Method<MessageIds> kMethod{"queue/resume", Kind::change, Scope::one,
                                              "Lets the held messages run."};
};
BERTH_DESCRIBE(ResumeQueue, (), (), ())

struct Stop {
  static constexpr Method<Stopped> kMethod{
      "turn/stop", Kind::change, Scope::one,
      "Stops the turn, and replies once it has ended. With none running, both fields are `null`. "
      "It also stops its children, a setup or a landing, and with `chore` nothing else."};
  std::string turn;
  bool chore = false;
};
BERTH_DESCRIBE(Stop, (), (), (turn, chore))

struct ListAsks {
  static constexpr Method<AskList> kMethod{"ask/list", Kind::read, Scope::one_or_all,
                                           "Lists the open asks."};
};
BERTH_DESCRIBE(ListAsks, (), (), ())

struct Answer {
  static constexpr Method<Answered> kMethod{
      "ask/answer", Kind::change, Scope::one,
      "Takes a `decision`, or a string in `answers` for each question. The first answer wins."};
  std::string ask;
  std::optional<Decision> decision;
  std::string reason;
  std::vector<std::string> answers;
};
BERTH_DESCRIBE(Answer, (), (ask), (decision, reason, answers))

// ---- Host tools and relaying

struct ReplaceTools : OwnedTools {
  static constexpr Method<ToolNames> kMethod{
      "tool/set", Kind::change, Scope::one,
      "Replaces the host tools, and their owner. With `shared`, those of other owners that are "
      "present stay."};
  bool shared = false;
};
BERTH_DESCRIBE(ReplaceTools, (OwnedTools), (), (shared))

struct ListTools {
  static constexpr Method<ToolList> kMethod{
      "tool/list", Kind::read, Scope::one,
      "Lists the host tools, and says whether their owner is present."};
};
BERTH_DESCRIBE(ListTools, (), (), ())

struct CallTool {
  static constexpr Method<ToolOutput> kMethod{
      "tool/call", Kind::change, Scope::one,
      "Calls a host tool in the running turn, as the agent would, and replies with its result."};
  std::string name;
  Json arguments;
};
BERTH_DESCRIBE(CallTool, (), (name), (arguments))

struct AnswerTool {
  static constexpr Method<CallId> kMethod{"tool/answer", Kind::change, Scope::one,
                                          "Gives a host tool's result. The first answer wins."};
  std::string call;
  std::string text;
  bool failed = false;
  std::vector<Image> images;
};
BERTH_DESCRIBE(AnswerTool, (), (call), (text, failed, images))

struct Relay : AgentRequest {
  static constexpr Method<Relayed> kMethod{
      "agent/request", Kind::change, Scope::one,
      "Relays a request in the agent's own protocol, and replies with its response."};
};
BERTH_DESCRIBE(Relay, (AgentRequest), (), ())

struct AnswerRequest {
  static constexpr Method<CallId> kMethod{"agent/answer", Kind::change, Scope::one,
                                          "Answers a request of the agent's that was relayed."};
  std::string call;
  Json result;
  std::string error;
};
BERTH_DESCRIBE(AnswerRequest, (), (call), (result, error))

// ---- Schedules

struct AddSchedule : ScheduleName, Timing, Renewal {
  static constexpr Method<Schedule> kMethod{
      "schedule/add", Kind::change, Scope::one_or_all,
      "At each due time, sends `text` to `session`, or else to a new session. `create` is that "
      "one's `session/create`, without its `env`. `every` is in seconds."};
  std::string text;
  std::optional<Create> create;
};
BERTH_DESCRIBE(AddSchedule, (ScheduleName, Timing, Renewal), (text), (create))

struct ListSchedules {
  static constexpr Method<ScheduleList> kMethod{"schedule/list", Kind::read, Scope::none,
                                                "Lists the schedules by name."};
};
BERTH_DESCRIBE(ListSchedules, (), (), ())

struct RemoveSchedule : ScheduleName {
  static constexpr Method<ScheduleName> kMethod{
      "schedule/remove", Kind::change, Scope::none,
      "Removes a schedule. A run that has begun goes on."};
};
BERTH_DESCRIBE(RemoveSchedule, (ScheduleName), (), ())

// ---- The journal

struct Subscribe {
  static constexpr Method<Subscribed> kMethod{
      "event/subscribe", Kind::read, Scope::one_or_all,
      "Delivers each event after `after` (by default, from now) as a notification."};
  std::optional<std::uint64_t> after;
  std::string client;
  std::vector<std::string> types;
};
BERTH_DESCRIBE(Subscribe, (), (), (after, client, types))

struct Unsubscribe {
  static constexpr Method<Nothing> kMethod{"event/unsubscribe", Kind::read, Scope::none,
                                           "Ends a subscription."};
  std::int64_t subscription = 0;
};
BERTH_DESCRIBE(Unsubscribe, (), (subscription), ())

struct ReadEvents {
  static constexpr Method<EventPage> kMethod{
      "event/read", Kind::read, Scope::one_or_all,
      "Gives a page, oldest first: 200 events by default, 10,000 at most. With `before` alone it "
      "is the newest page."};
  std::optional<std::uint64_t> after;
  std::optional<std::uint64_t> before;
  std::vector<std::string> types;
  std::int64_t limit = 200;
};
BERTH_DESCRIBE(ReadEvents, (), (), (after, before, types, limit))

struct ReadEntries {
  static constexpr Method<EntryPage> kMethod{
      "entry/read", Kind::read, Scope::one,
      "Gives the newest page of the transcript, or the one before the entry whose `seq` is "
      "`before`: oldest first, 100 entries by default."};
  std::optional<std::uint64_t> before;
  std::int64_t limit = 100;
  std::optional<std::size_t> max_text_bytes;
};
BERTH_DESCRIBE(ReadEntries, (), (), (before, limit, max_text_bytes))

struct Search {
  static constexpr Method<HitList> kMethod{"history/search", Kind::slow_read, Scope::one_or_all,
                                           "Finds the messages and completed items that have every "
                                           "word, newest first: 50 by default, 1,000 at most."};
  std::string text;
  std::int64_t limit = 50;
};
BERTH_DESCRIBE(Search, (), (), (text, limit))

struct ClockChange {
  Millis time = 0;
  std::int64_t utc_offset = 0;
};
BERTH_DESCRIBE(ClockChange, (), (time, utc_offset), ())

struct ListUsage {
  static constexpr Method<UsageList> kMethod{
      "usage/list", Kind::slow_read, Scope::none,
      "Sums usage by day, session and account. `utcOffset`, in minutes, says where days begin, "
      "until the first of `clockChanges`."};
  Millis since = 0;
  std::int64_t utc_offset = 0;
  std::vector<ClockChange> clock_changes;
};
BERTH_DESCRIBE(ListUsage, (), (), (since, utc_offset, clock_changes))

struct BackUp {
  static constexpr Method<Backup> kMethod{
      "journal/backup", Kind::slow_read, Scope::none,
      "Copies the journal to a new file. `damaged` has the numbers of the sessions of which some "
      "events could not be read."};
  std::string path;
};
BERTH_DESCRIBE(BackUp, (), (path), ())

struct CheckJournal {
  static constexpr Method<Nothing> kMethod{"journal/check", Kind::slow_read, Scope::none,
                                           "Reads the whole journal, and fails if it is damaged."};
};
BERTH_DESCRIBE(CheckJournal, (), (), ())

using Methods = boost::mp11::mp_list<
    Hello, StopDaemon, ListAgents, DescribeAgent, GetAgentCommand, ListConversations, ListAccounts,
    LogIn, AddAccount, RemoveAccount, GetTrust, SetTrust, ListTrust, Create, Fork, ListSessions,
    GetSession, Update, Relaunch, SetUp, LendTo, GetCommand, Reclaim, KeepTerminal, See, GetDiff,
    ListCommands, FindFiles, Rewind, PreviewRewind, AddComment, ListComments, RemoveComment,
    SendComments, Land, Close, Restore, Delete, Send, Edit, Withdraw, Cancel, ListQueue,
    ResumeQueue, Stop, ListAsks, Answer, ListRules, CheckRules, RemoveGrant, ReplaceTools,
    ListTools, CallTool, AnswerTool, Relay, AnswerRequest, AddSchedule, ListSchedules,
    RemoveSchedule, Subscribe, Unsubscribe, ReadEvents, ReadEntries, Search, ListUsage, BackUp,
    CheckJournal>;

// These end work or let it go on, so they are never refused for load.
template <class Params>
inline constexpr bool kIsUrgent = boost::mp11::mp_contains<
    boost::mp11::mp_list<Stop, Cancel, Withdraw, Close, Delete, Answer, AnswerTool, AnswerRequest>,
    Params>::value;

}  // namespace berth::api
