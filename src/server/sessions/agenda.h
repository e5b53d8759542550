#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/time.h"

namespace berth::daemon {

// The sessions' deadlines on one clock, so that a pass need not look at every session.
class Agenda {
 public:
  void set(std::int64_t number, std::optional<Millis> time) {
    const auto old = by_number_.find(number);
    if (old != by_number_.end()) {
      if (old->second == time) return;
      by_time_.erase({old->second, number});
      by_number_.erase(old);
    }
    if (!time) return;
    by_number_.emplace(number, *time);
    by_time_.emplace(*time, number);
  }

  std::optional<Millis> next() const {
    return by_time_.empty() ? std::nullopt : std::optional(by_time_.begin()->first);
  }

  void add_due(Millis now, std::set<std::int64_t>& numbers) const {
    for (const auto& [time, number] : by_time_) {
      if (time > now) break;
      numbers.insert(number);
    }
  }

 private:
  std::map<std::int64_t, Millis> by_number_;
  std::set<std::pair<Millis, std::int64_t>> by_time_;
};

}  // namespace berth::daemon
