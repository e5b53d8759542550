// An event as the journal holds it, and how events are asked for.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "base/time.h"

namespace berth::journal {

struct EventRow {
  std::int64_t seq = 0;
  Millis time = 0;
  std::int64_t number = 0;
  std::string_view session;  // Its id, which is not stored with it.
  std::string_view turn;
  std::string_view subagent;
  std::string_view type;
  std::string_view data;
  // Only written. It moves the session's Progress::offset, and saves the page of that row.
  std::int64_t offset = 0;
};

struct EventRange {
  std::int64_t number = 0;  // 0 is every session.
  std::int64_t after = 0;
  std::int64_t before = INT64_MAX;
  bool newest_first = false;
};

// Returns whether it wants another.
using OnEvent = std::function<bool(const EventRow& event)>;

}  // namespace berth::journal
