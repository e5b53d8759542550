// file/find.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "calls/handlers.h"
#include "git/listing.h"

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxFoundFiles = 50;

// The lowest is the best: the start of its name, a part of its path, or letters of that in order.
std::optional<int> rank_of(std::string_view path, std::string_view wanted) {
  if (path.starts_with(wanted) || path.substr(path.rfind('/') + 1).starts_with(wanted)) return 0;
  if (contains(path, wanted)) return 1;
  for (const char letter : path) {
    if (wanted.starts_with(letter)) wanted.remove_prefix(1);
  }
  return wanted.empty() ? std::optional(2) : std::nullopt;
}

}  // namespace

Result<> handle(const Call& call, const api::FindFiles& find) {
  const auto setup = call.hosted->setup();
  BERTH_TRY(setup);
  const auto work =
      [env = setup->env, folder = call.hosted->state().settings.cwd,
       wanted = to_lower(find.text)](const std::stop_token& stop) -> Result<api::PathList> {
    std::set<std::tuple<int, std::size_t, std::string>> best;
    for (const std::string& path : git::files_in({env, stop}, folder)) {
      if (const auto rank = rank_of(to_lower(path), wanted); rank && is_utf8(path))
        best.emplace(*rank, path.size(), path);
      if (best.size() > kMaxFoundFiles) best.erase(std::prev(best.end()));
    }
    api::PathList list;
    for (const auto& one : best) list.paths.push_back(std::get<std::string>(one));
    return list;
  };
  return call.after(Lane::read, work,
                    [](const Call& later, const api::PathList& list) { return later.reply(list); });
}

}  // namespace berth::daemon
