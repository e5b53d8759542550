// A copy of the newest events, which each subscriber is about to ask for.
#pragma once

#include <vector>

#include "journal/events.h"

namespace berth::journal {

class Recent {
 public:
  // Its seq follows the last one's. With no id of its session, or past the limit, it and all before
  // it have to be read from the file.
  void add(const EventRow& event);
  void clear();

  bool covers(const EventRange& range) const;
  void read(const EventRange& range, const OnEvent& on_event) const;

 private:
  std::vector<EventRow> events_;
  std::vector<char> texts_;  // Never outgrows its room, since `events_` points into it.
};

}  // namespace berth::journal
