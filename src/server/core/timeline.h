// A session's turns and rewinds as its events tell them, and what a further rewind would do to
// them.
#pragma once

#include "core/state.h"

namespace berth::core {

class Timeline {
 public:
  // Each takes the session's events of that type, in order.
  void take(const events::TurnStarted& started) { is_unasked_ = started.message.empty(); }
  void take(const std::string& turn, const events::TurnEnded& ended);
  void take(const events::SessionRewound& rewound);

  Result<Course> course_of(const State& state, const Rewind& rewind) const;

 private:
  struct Step : TakenBack {
    std::string mark;
    bool is_unasked = false;
  };

  // A rewind that can be undone.
  struct Done {
    events::SessionRewound event;
    std::vector<TakenBack> before;  // Of the turns that it changed.
    std::size_t turns = 0;          // That had ended by then.
  };

  Result<Course> going_back(const State& state, const Rewind& rewind) const;
  Result<Course> undoing(const State& state) const;
  Result<Lineage> lineage_before(const State& state, std::size_t end) const;
  void take_back_from(std::size_t first, Course& course) const;

  std::vector<Step> turns_;
  std::map<std::string, std::size_t> places_;
  std::vector<Done> done_;
  bool is_unasked_ = false;  // The latest turn.
};

}  // namespace berth::core
