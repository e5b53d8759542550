// One session's state machine: all of berth's policy on queues, turns, Stop, asks and processes.
//
// It does no I/O and reads no clock. Each input changes the state and adds to the Step, and is
// followed by `settle`, the only place that starts anything: a turn, a launch, a message to the
// agent. So an input need only record what happened, and the order of inputs is all that a race
// consists of. tests/scenarios holds those races.
//
// The members are defined in several files: session.cc has the clients' calls, and turn.cc,
// process.cc, intent.cc, host.cc, worktree.cc and past.cc each the course of the thing that they
// name.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/calls.h"
#include "core/job.h"
#include "core/state.h"
#include "core/step.h"
#include "core/view.h"

namespace berth::core {

inline constexpr Millis kLaunchTimeout = 60'000;
inline constexpr Millis kStopTimeout = 5'000;
inline constexpr Millis kEndTreeTimeout = 5'000;
inline constexpr Millis kSilence = 2'000;
inline constexpr Millis kCrashWindow = 60'000;  // A second crash within it is not reopened.
// Urgent calls pass it. Those that wait do so only until the turn or the process has ended.
inline constexpr std::size_t kMaxWaitingCalls = 1000;

// The agent's process tree is proven gone.
struct Gone {
  std::optional<int> code;
  std::optional<int> signal;
  std::string stderr;
  bool requested = false;  // Its keeper was asked to end it.
  bool lost = false;       // Its keeper vanished, so nothing else is known.
  bool unstarted = false;  // An earlier daemon died before it could start the keeper.
  std::vector<std::string>
      unwritten;  // Messages that were sent, and are known not to have reached it.
};
BOOST_DESCRIBE_STRUCT(Gone, (), (code, signal, stderr, requested, lost, unstarted, unwritten))

class Session {
 public:
  // A new session's state has its id, number and settings, and gets the call Start. A loaded one's
  // steady deadlines start again from `now`.
  Session(State state, std::vector<Message> messages, Time now);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  // Takes the events of the open turn, in order, after loading.
  void recall(const Event& event);

  void call(const Call& call, Time now);
  // All that one frame of the agent's means.
  void report(std::span<const Report> reports, Time now);
  void gone(const Gone& gone, Time now);
  // A frame was skipped, so the turn cannot be trusted to end by itself.
  void frame_too_large(Time now);
  // berth cannot go on with this process.
  void give_up(LaunchFailed failure, Time now);
  // A Stop that could not be stored has begun to end the process tree, which may take a while.
  void tree_is_ending(Time now);
  // Answers the effect `launch`, from the config.
  void park_after(std::optional<Millis> idle) { state_.process.park_after = idle; }
  // Of the job that `job_of` names.
  void job_ended(const Result<JobResult>& result, Time now);
  // Who is there to answer calls. Comes before `tick`, and after any other input.
  void attend(const std::function<bool(const std::string& client)>& is_here, Time now);
  void tick(Time now);

  // When `tick` next has something to do.
  std::optional<Millis> steady_deadline() const;
  std::optional<Millis> wall_deadline() const;

  // The caller takes from it what it has dealt with.
  Step& step() { return step_; }

  const State& state() const { return state_; }
  const Queue& queue() const { return queue_; }
  Object view() const { return encode_object(describe(state_, queue_)); }

 private:
  // A call's result, or nothing if a waiter will give it.
  using Verdict = Result<std::optional<Object>>;

  // session.cc
  Verdict on(const Start& start, const std::string& op);
  Verdict on(const Send& send, const std::string& op);
  Verdict on(const Edit& edit, const std::string& op);
  Verdict on(const Withdraw& withdraw, const std::string& op);
  Verdict on(const Cancel& cancel, const std::string& op);
  Verdict on(const ResumeQueue&, const std::string& op);
  Verdict on(const Stop& stop, const std::string& op);
  Verdict on(const Answer& answer, const std::string& op);
  Verdict on(const See&, const std::string& op);
  Verdict on(const Close&, const std::string& op);
  Verdict on(const Restore&, const std::string& op);
  Verdict on(const Delete&, const std::string& op);
  Result<> check_open() const;
  Result<> check_turn(const std::string& turn) const;
  Result<> check_mode(const std::string& mode) const;
  Result<> check_supported(const Content& content) const;
  Result<std::optional<Millis>> reset_time(const Send& send) const;
  Object accept(Content content, Delivery delivery, std::optional<Millis> until = {});
  Verdict wait(const std::string& op, Until until);
  void answer_waiters(Until until, const Result<Object>& result);
  void settle();
  void settle_closing();
  void announce();
  void note_latest(std::size_t first_event);

  // turn.cc
  void on(const Delivered& delivered);
  void on(const Refused& refused);
  void on(const TurnBegan&);
  void on(const TurnEnded& ended);
  void on(const StopConfirmed& confirmed);
  void on(const ItemDelta& delta);
  void on(const ItemChanged& change);
  void on(const AskRaised& raised);
  void on(const AskWithdrawn& withdrawn);
  void on(const Used& used);
  void on(const LimitsChanged& changed);
  void on(const Notice& notice);
  void on(const Marked& marked);
  void on(const ModeChanged& changed);
  std::string mode_for(const std::string& named) const;
  void has_history();
  Turn& open_turn(const std::string& message);
  Turn& turn_for_output();
  bool is_held_open() const;
  bool is_unsent(const Turn& turn) const;
  void advance_turn();
  void send_prompt(Turn& turn, const Message& message);
  void turn_configured(Turn& turn, const std::string& refusal);
  bool can_join(const Content& content) const;
  void send_steers(const Turn& turn);
  void stop_turn(std::optional<Fault> fault = {});
  void end_turn(Outcome outcome, std::optional<Fault> fault = {});
  void settle_messages(const Turn& turn, Outcome outcome);
  void give_up_on(const std::string& message, const Turn& turn);
  Fault complete(Fault fault) const;

  // process.cc
  void on(const Introduced&) {}
  void on(const ModelsListed&) {}
  void on(const ConversationsListed&) {}
  void on(const Background& background);
  std::optional<Millis> parking_time() const;
  void reopen_once();
  void on(const Ready& ready);
  void on(const LaunchFailed& failure);
  void on(const Configured& configured);
  void on(const Drained&);
  void enter(Phase phase);
  void launch();
  void end_process(std::string reason);
  void process_timed_out();
  void launch_ended(const Process& process, const Gone& gone);
  void agent_ended(const Process& process, const Gone& gone);

  // intent.cc
  Verdict on(const Update& update, const std::string& op);
  Verdict on(const Relaunch& relaunch, const std::string& op);
  Verdict on(const ChangeSetup& change, const std::string& op);
  Verdict on(const Lend& lend, const std::string& op);
  Verdict on(const Reclaim&, const std::string& op);
  Result<> check_intent(const Intent& intent, bool when_idle) const;
  void intend(Intent intent);
  void advance_intent();
  void begin_intent(Intent& intent);
  void intent_prepared(const Result<JobResult>& result);
  void lend(const std::vector<PastTurn>& turns);
  void intent_launched();
  void intent_failed(Error error);
  void commit_intent();
  void drop_intent(Error error);

  // host.cc
  Verdict on(const ReplaceTools& replace, const std::string& op);
  Verdict on(const CallTool& call, const std::string& op);
  Verdict on(const AnswerTool& answer, const std::string& op);
  Verdict on(const Relay& relay, const std::string& op);
  Verdict on(const AnswerRequest& answer, const std::string& op);
  void on(const ToolCalled& called);
  void on(const CallWithdrawn& withdrawn);
  void on(const Requested& requested);
  void on(const Notified& notified);
  void on(const Responded& responded);
  static bool is_own(const std::string& ask_key);
  Result<> check_tools_can_change() const;
  void give_tools(Turn& turn);
  Result<const Tool*> check_call(const ToolCalled& called, const Json& arguments) const;
  Result<const HostCall*> find_call(const std::string& id, bool relayed) const;
  void begin_call(HostCall call, const ToolCalled& called);
  void announce_call(HostCall& call);
  void take_own_answers();
  void conclude();
  void end_call(std::string id, CallStatus status, const std::string& text);
  void end_calls_if(const std::function<bool(const HostCall&)>& matches, CallStatus status,
                    const std::string& text = {});
  void cancel_tool_calls();
  void give_result(const HostCall& call, CallStatus status, std::string text);
  void send_relays();
  void drop_relays(bool unsent_too);

  // worktree.cc
  bool awaits_job();
  void worktree_changed(const Result<Worktree>& worktree);

  // past.cc
  void on(const Recounted& recounted);
  void on(const Titled& titled);
  void recount(const PastTurn& past);
  void loan_ended(const Result<std::vector<PastTurn>>& turns);
  void set_title(const std::string& title);
  void note_first_message(std::string_view text);
  void title_if_owed();

  State state_;
  Step step_;
  Queue queue_;
  Items items_;
  Asks asks_;

  Time now_;
  std::optional<Summary> announced_;
  std::optional<Millis> phase_deadline_;
  std::optional<Millis> stop_deadline_;
  Millis last_output_ = 0;
};

}  // namespace berth::core
