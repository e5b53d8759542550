// Gathers an agent's records into turns, from the same reports that its adapter makes of live work.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/agent.h"

namespace berth::homes {

class Turns {
 public:
  // Starts a turn, which counts as interrupted until its outcome is set.
  void begin();
  // The latest turn; one is begun if there is none.
  core::PastTurn& current();
  void end(core::TurnEnded ended);
  // Forgets the last `count` turns.
  void drop(std::size_t count);

  void add_message(std::string text);
  // Adds an item to the latest turn, or updates the open one that has its key. An item that is
  // never completed counts as interrupted.
  void add(core::ItemChanged change);
  void add_prose(core::ItemKind kind, std::string_view text);
  // Nothing unless an open item has the key.
  std::optional<core::ItemKind> open_kind(const std::string& key) const;

  // Without those in which nothing was said or done.
  std::vector<core::PastTurn> take();

 private:
  std::vector<core::PastTurn> turns_;
  std::map<std::string, std::size_t> open_;  // Places in the latest turn's entries.
};

}  // namespace berth::homes
