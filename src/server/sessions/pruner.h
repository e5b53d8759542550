// Removes a turn's deltas once it has been over for an hour, since its completed items hold their
// text. It does a little in each pass, so that no backlog delays a call.
//
// A turn loses its newest deltas first. So whoever reads it meanwhile sees the start of each text,
// and then the whole, but never a gap.
#pragma once

#include <cstdint>
#include <optional>

#include "reactor/context.h"

namespace berth::daemon {

inline constexpr Millis kDeltaLifetime = Millis{3600} * 1000;

class Pruner {
 public:
  explicit Pruner(Context& context);

  // Between transactions.
  void tend();

  // On the wall clock.
  std::optional<Millis> deadline() const { return due_; }

 private:
  // What one pass may still read.
  struct Budget;

  // The deltas of this session that are before `before`, back to their turn's start.
  struct Stretch {
    std::int64_t number = 0;
    std::int64_t before = 0;
    std::int64_t end = 0;  // The seq of its turn.ended.
  };

  void start_over(Millis not_before);
  void plan(Millis not_before);
  // False if no turn is old enough.
  Result<bool> find_turn(Budget& budget);
  Result<> prune_turn(Budget& budget);

  Context& context_;
  std::int64_t cursor_ = 0;  // The turns that ended up to this seq are done.
  std::optional<Stretch> stretch_;
  std::optional<Millis> due_;
  bool has_erased_ = false;  // Since the file was last trimmed.
};

}  // namespace berth::daemon
