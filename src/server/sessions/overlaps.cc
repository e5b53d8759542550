#include "sessions/overlaps.h"

#include <algorithm>

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxOverlaps = 8;

}  // namespace

std::map<std::int64_t, std::vector<api::Overlap>> overlaps_among(
    const std::vector<const core::State*>& states) {
  std::map<std::string_view, std::vector<std::int64_t>> by_file;
  for (const core::State* state : states) {
    for (const std::string& file : state->touched) by_file[file].push_back(state->number);
  }
  std::map<std::int64_t, std::vector<api::Overlap>> all;
  for (const auto& [file, numbers] : by_file) {
    for (const std::int64_t number : numbers) {
      std::vector<api::Overlap>& own = all[number];
      for (auto other = numbers.begin(); other != numbers.end() && own.size() < kMaxOverlaps;
           ++other) {
        if (*other != number && std::ranges::count(own, *other, &api::Overlap::number) == 0)
          own.push_back({*other, std::string(file.substr(file.find(' ') + 1))});
      }
    }
  }
  return all;
}

}  // namespace berth::daemon
