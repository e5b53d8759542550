#pragma once

#include <algorithm>
#include <boost/describe/class.hpp>
#include <string>
#include <vector>

namespace berth::adapters {

inline constexpr std::size_t kMaxRecentIds = 32;

// The last few of some ids, for telling the tail of old work from new.
struct Recent {
  void add(std::string_view id) {
    if (id.empty() || has(id)) return;
    if (ids.size() == kMaxRecentIds) ids.erase(ids.begin());
    ids.emplace_back(id);
  }
  void remove(std::string_view id) { std::erase(ids, id); }
  bool has(std::string_view id) const { return std::ranges::find(ids, id) != ids.end(); }

  std::vector<std::string> ids;
};
BOOST_DESCRIBE_STRUCT(Recent, (), (ids))

}  // namespace berth::adapters
