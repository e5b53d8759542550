// Turns that took place outside a session: before it adopted or forked their conversation, or in
// the agent's own terminal UI.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/types.h"

namespace berth::core {

// A message of the user's, or a completed item with the fields that item.completed has.
struct PastEntry {
  std::optional<ItemKind> kind;  // None for a message.
  std::string text;
  Object fields;
  ItemStatus status = ItemStatus::completed;
  std::string subagent;
};
BOOST_DESCRIBE_STRUCT(PastEntry, (), (kind, text, fields, status, subagent))

struct PastTurn {
  std::vector<PastEntry> entries;  // A message comes first, unless the agent began the turn.
  Outcome outcome = Outcome::completed;
  std::optional<Fault> fault;
  std::string mark;  // The agent's own name for the turn's end, by which it can fork there.
};
BOOST_DESCRIBE_STRUCT(PastTurn, (), (entries, outcome, fault, mark))

// Where the turns come from that a session is taking in, a slice at a time, and how far it is.
struct Recounting {
  // For a fork: the parent's events before this seq. Otherwise they are on the agent's record.
  std::int64_t parent = 0;
  std::int64_t before = 0;
  std::size_t count = 0;  // Of the turns, those that are in included.
  std::size_t turn = 0;
  std::optional<std::size_t> entry;  // The next of that turn, once the turn has started.
  bool is_unmarked = false;          // Their marks are another agent's.
};
BOOST_DESCRIBE_STRUCT(Recounting, (), (parent, before, count, turn, entry, is_unmarked))

}  // namespace berth::core
