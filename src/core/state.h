// Everything about a session that a later daemon needs in order to carry on, its messages apart.
// It is stored as JSON under these names, so it only ever gains members.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/asks.h"
#include "core/items.h"
#include "core/queue.h"
#include "core/types.h"

namespace berth::core {

// What the creating client chose, and any client may see.
struct Settings {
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
};
BOOST_DESCRIBE_STRUCT(Settings, (),
                      (agent, cwd, name, title, model, effort, account, approvals, ask_timeout,
                       metadata))

// Whether the agent has a turn of the conversation on record. Most cannot resume one without.
BOOST_DEFINE_ENUM_CLASS(History, none, unknown, some)

BOOST_DEFINE_ENUM_CLASS(Phase, none, launching, ready,
                        configuring,  // Waits for Configured.
                        draining,     // Waits for Drained.
                        ending)       // Waits for its keeper to end the tree.

// The agent's process of the current generation.
struct Process {
  Phase phase = Phase::none;
  bool was_ready = false;
  bool may_have_a_mode = false;         // Other than the one that it started in.
  std::string reason;                   // Why berth is ending it, or why there is none.
  std::optional<LaunchFailed> failure;  // Why berth gave up on it. Its output no longer counts.
};
BOOST_DESCRIBE_STRUCT(Process, (), (phase, was_ready, may_have_a_mode, reason, failure))

struct Stopping {
  std::int64_t mark = 0;       // The queue's, when Stop was accepted.
  std::optional<Fault> fault;  // Set when berth itself stops a turn that cannot go on.
};
BOOST_DESCRIBE_STRUCT(Stopping, (), (mark, fault))

BOOST_DEFINE_ENUM_CLASS(ModeState, unset, asked, set)

struct Turn {
  std::string id;
  std::string message;  // Empty if the agent began it.
  std::string mode;
  ModeState mode_state = ModeState::unset;
  bool ends_in_silence = false;  // The agent will not mark its end.
  bool finished = false;         // It stays open only for a sub-agent's ask.
  std::optional<Stopping> stop;
  std::optional<Usage> usage;
};
BOOST_DESCRIBE_STRUCT(Turn, (),
                      (id, message, mode, mode_state, ends_in_silence, finished, stop, usage))

BOOST_DEFINE_ENUM_CLASS(Stage, waiting,
                        asked,      // The live process was asked to make the change.
                        launching)  // A new process is starting with it.

// A change that the agent has to go along with. It is stored before anything is done about it.
struct Intent {
  std::string model;
  Stage stage = Stage::waiting;
};
BOOST_DESCRIBE_STRUCT(Intent, (), (model, stage))

BOOST_DEFINE_ENUM_CLASS(Until, ready, turn_ended, changed, closed, deleted)

// A call that is not answered yet.
struct Waiter {
  std::string op;
  Until until = Until::ready;
};
BOOST_DESCRIBE_STRUCT(Waiter, (), (op, until))

BOOST_DEFINE_ENUM_CLASS(Life, creating, open, closing, closed, restoring, deleting, deleted)

struct State {
  std::string id;
  std::int64_t number = 0;
  std::string launch_key;
  Settings settings;
  Millis created = 0;
  Millis changed = 0;
  Life life = Life::creating;

  std::string conversation;
  History history = History::none;
  std::string model;  // As the agent last reported it.
  Capabilities capabilities;
  std::vector<std::string> modes;
  std::vector<Limit> limits;

  std::int64_t generation = 0;
  Process process;
  std::optional<Intent> intent;

  std::int64_t turns = 0;
  std::optional<Turn> turn;
  std::optional<Outcome> last_outcome;
  std::optional<Fault> last_error;

  Queue::Counters queue;
  Items::State items;
  Asks::State asks;
  std::vector<Waiter> waiters;
};
BOOST_DESCRIBE_STRUCT(State, (),
                      (id, number, launch_key, settings, created, changed, life, conversation,
                       history, model, capabilities, modes, limits, generation, process, intent,
                       turns, turn, last_outcome, last_error, queue, items, asks, waiters))

}  // namespace berth::core
