#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"
#include "checkpoints/take.h"
#include "io/file.h"
#include "io/nodes.h"

namespace berth::daemon::checkpoints {
namespace {

using MaybeVersion = std::optional<Version>;

bool is_folder_version(const MaybeVersion& version) {
  return version && version->kind == Kind::folder;
}

// The way of one path back.
struct Way {
  // What is there has to go first, or for good.
  bool clears() const {
    return present && (!target || is_folder_version(present) != is_folder_version(target));
  }

  MaybeVersion target;
  MaybeVersion left;  // By the last span that changed it.
  MaybeVersion present;
  bool is_disputed = false;
};

struct Route {
  std::map<std::string, Way, std::less<>> ways;
  std::map<std::string, Change> barred;
  std::vector<Span> missing;
};

void bar(Route& route, const std::string& path, bool is_folder, std::string reason) {
  route.barred.emplace(path, Change{path, Action::none, is_folder, false, std::move(reason)});
}

// Returns whether it is.
bool bar_if_unknown(Route& route, const std::string& path, const Files& one, const Files& other) {
  const auto* unknown = unknown_at(path, one, other);
  if (unknown == nullptr) return false;
  bar(route, unknown->first,
      unknown->first != path || unknown->second.kind == Kind::left_out_folder,
      unknown->second.why_unknown());
  return true;
}

Result<Route> follow_spans(const Place& place, const Store& store, const std::vector<Span>& spans) {
  Route route;
  std::vector<std::string> unknown;
  for (const Span& span : spans) {
    const auto first = commit_named(place, span.before);
    const auto last = commit_named(place, span.after);
    if (!first || !last) {
      route.missing.push_back(span);
      continue;
    }
    const auto both = store.differences(*first, *last);
    BERTH_TRY(both);
    const auto& [before, after] = *both;
    Files paths;
    for (const Files* files : {&before, &after}) {
      for (const auto& entry : *files) {
        if (entry.second.kind != Kind::ignored) paths.insert(entry);
      }
    }
    for (const auto& [path, unused] : paths) {
      if (bar_if_unknown(route, path, before, after)) {
        unknown.push_back(path);
        continue;
      }
      const MaybeVersion found = version_in(before, path);
      Way& way = route.ways.try_emplace(path, Way{found, found}).first->second;
      way.is_disputed = way.is_disputed || way.left != found;
      way.left = version_in(after, path);
    }
  }
  for (const std::string& path : unknown) route.ways.erase(path);
  return route;
}

// A folder goes only if all in it does.
void keep_folders_in_use(Route& route, const Files& present) {
  for (auto at = route.ways.end(); at != route.ways.begin();) {
    const auto& [path, way] = *--at;
    if (!is_folder_version(way.present) || !way.clears()) continue;
    const std::string inside = path + "/";
    auto entry = present.lower_bound(inside);
    while (entry != present.end() && entry->first.starts_with(inside) &&
           route.ways.contains(entry->first) && !route.ways.at(entry->first).target)
      ++entry;
    if (entry == present.end() || !entry->first.starts_with(inside)) continue;
    if (way.target) bar(route, path, false, "a folder with other files is in its place");
    at = route.ways.erase(at);
  }
}

// Nothing can be put below a file or a link that stays, or that comes back.
void bar_blocked(Route& route, const Files& present) {
  std::erase_if(route.ways, [&](const auto& entry) {
    const std::string& path = entry.first;
    if (!entry.second.target) return false;
    for (std::size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
      const std::string above = path.substr(0, slash);
      const auto way = route.ways.find(above);
      const MaybeVersion then =
          way != route.ways.end() ? way->second.target : version_in(present, above);
      if (!then || is_folder_version(then)) continue;
      bar(route, path, false, git::shown(above) + " is no longer a folder");
      return true;
    }
    return false;
  });
}

Result<Route> route_back(const Place& place, const Store& store, const std::vector<Span>& spans,
                         const std::string& name) {
  auto route = follow_spans(place, store, spans);
  BERTH_TRY(route);
  const auto commit =
      name.empty() ? present_of(place, store).map([](const Present& now) { return now.commit; })
                   : commit_named(place, name);
  const auto present = commit.and_then([&](const std::string& id) { return store.files(id); });
  BERTH_TRY(present);
  for (const auto& [path, version] : *present) {
    if (version.kind == Kind::left_out_folder) bar(*route, path, true, version.why_unknown());
  }
  for (auto& [path, way] : route->ways) {
    way.present = version_in(*present, path);
    way.is_disputed = way.is_disputed || way.present != way.left;
  }
  std::erase_if(route->ways, [&](const auto& entry) {
    return bar_if_unknown(*route, entry.first, *present, {}) ||
           entry.second.present == entry.second.target;
  });
  keep_folders_in_use(*route, *present);
  bar_blocked(*route, *present);
  return route;
}

io::Node::Kind node_kind_of(const Version& version) {
  if (version.kind == Kind::folder) return io::Node::Kind::folder;
  return version.kind == Kind::link ? io::Node::Kind::link : io::Node::Kind::file;
}

// Carries a route out. What it cannot do goes to the route's `barred`.
class Restorer {
 public:
  Restorer(const Place& place, const Store& store, Route& route)
      : root_(io::real_path(place.folder)), store_(store), route_(route) {}

  Result<> run() {
    BERTH_TRY(each(&Way::present, [this](const std::string& path, const Way& way, auto bytes) {
      if (holds(path, way.present.value(), bytes)) unchanged_.insert(path);
    }));
    for (const auto& [path, way] : std::views::reverse(route_.ways)) {
      if (!way.clears()) continue;
      const auto node = io::node_at(root_ + "/" + path);
      const bool is_folder = node && node->kind == io::Node::Kind::folder;
      if (is_folder_version(way.present) ? is_folder : unchanged_.contains(path)) {
        note(path, io::remove_beneath(root_, path));
      } else if (node && !way.target) {
        bar(route_, path, is_folder, kChangedMeanwhile);
      }
    }
    for (const auto& [path, way] : route_.ways) {
      if (way.target && way.target->kind == Kind::folder)
        note(path, io::put_beneath(root_, path, io::Node::Kind::folder, way.target->mode, ""));
    }
    return each(&Way::target, [this](const std::string& path, const Way& way, auto bytes) {
      const Version& target = way.target.value();
      if (unchanged_.contains(path) || !io::node_at(root_ + "/" + path)) {
        note(path, io::put_beneath(root_, path, node_kind_of(target), target.mode, bytes));
      } else if (!holds(path, target, bytes)) {
        bar(route_, path, false, kChangedMeanwhile);
      }
    });
  }

 private:
  static constexpr const char* kChangedMeanwhile = "it was changed meanwhile";

  // With the bytes of each way's version on that side, where it has any.
  template <class Take>
  Result<> each(MaybeVersion Way::* side, Take take) {
    std::vector<const std::pair<const std::string, Way>*> ways;
    std::vector<std::string> blobs;
    for (const auto& entry : route_.ways) {
      const MaybeVersion& version = entry.second.*side;
      if (!version || !version->has_content()) continue;
      ways.push_back(&entry);
      blobs.push_back(version->blob);
    }
    return read_blobs(store_.git(), blobs, [&](std::size_t index, std::string_view bytes) {
      take(ways[index]->first, ways[index]->second, bytes);
    });
  }

  bool holds(const std::string& path, const Version& version, std::string_view bytes) const {
    const auto node = io::node_at(root_ + "/" + path);
    return node && node->kind == node_kind_of(version) &&
           (version.kind == Kind::link || node->mode == version.mode) &&
           io::read_node(root_ + "/" + path, node->kind, bytes.size()) == bytes;
  }

  void note(const std::string& path, const Result<>& done) {
    if (!done) bar(route_, path, false, repair_utf8(done.error().message));
  }

  std::string root_;
  const Store& store_;
  Route& route_;
  std::set<std::string> unchanged_;  // Since the present was taken.
};

}  // namespace

Result<Plan> plan(const Place& place, const std::vector<Span>& spans, const std::string& present) {
  const auto store = Store::scratch(place);
  BERTH_TRY(store);
  auto route = route_back(place, *store, spans, present);
  BERTH_TRY(route);
  Plan planned{{}, std::move(route->missing)};
  for (const auto& [path, way] : route->ways) {
    const Action action = !way.target    ? Action::remove
                          : !way.present ? Action::create
                                         : Action::change;
    planned.changes.push_back(
        {path, action, is_folder_version(way.target ? way.target : way.present), way.is_disputed});
  }
  for (auto& entry : route->barred) planned.changes.push_back(std::move(entry.second));
  std::ranges::sort(planned.changes, {}, &Change::path);
  return planned;
}

Result<std::vector<Change>> restore(const Place& place, const std::vector<Span>& spans,
                                    const std::string& present) {
  if (!io::is_folder(place.folder))
    return not_found("folder", "the folder " + place.folder + " has gone");
  const auto store = Store::scratch(place);
  BERTH_TRY(store);
  auto route = route_back(place, *store, spans, present);
  BERTH_TRY(route);
  BERTH_TRY(Restorer(place, *store, *route).run());
  std::vector<Change> unrestored;
  for (auto& entry : route->barred) unrestored.push_back(std::move(entry.second));
  return unrestored;
}

}  // namespace berth::daemon::checkpoints
