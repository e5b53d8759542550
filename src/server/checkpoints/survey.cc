#include "checkpoints/survey.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "io/nodes.h"
#include "io/system.h"

namespace berth::daemon::checkpoints {
namespace {

// Past it the whole folder is left out, so that no walk is long.
constexpr std::size_t kMaxVisited = 3 * kMaxFiles;
// A folder with fewer names is walked again even if it was too large.
constexpr std::size_t kMaxQuickWalk = 10'000;

constexpr std::size_t kMaxListingThreads = 8;
constexpr std::size_t kEntriesPerThread = 2000;

// Lists folders. Those of the earlier checkpoint are listed ahead of the walk on other threads,
// since nearly all of a checkpoint's time goes on that.
class Listings {
 public:
  Listings(std::string root, const Entries& earlier) : root_(std::move(root)) {
    for (const Entry& entry : earlier) {
      if (entry.kind == Kind::folder) known_.emplace_back().path = entry.path;
    }
    const auto count =
        std::min<std::size_t>({kMaxListingThreads, std::thread::hardware_concurrency(),
                               earlier.size() / kEntriesPerThread});
    for (std::size_t started = 1; started < count; ++started) {
      threads_.emplace_back([this](const std::stop_token& stop) {
        while (!stop.stop_requested() && list_next()) continue;
      });
    }
  }

  // Paths come in the order of `comes_before`.
  Result<std::vector<io::Node>> take(const std::string& path) {
    while (taken_ < known_.size() && comes_before(known_[taken_].path, path)) ++taken_;
    if (taken_ == known_.size() || known_[taken_].path != path) return list(path);
    Known& known = known_[taken_];
    // It is better to list another than to wait for this one.
    while (!known.is_listed && list_next()) continue;
    fill(known);
    return std::move(known.nodes);
  }

 private:
  struct Known {
    std::string_view path;
    std::once_flag once;
    std::atomic<bool> is_listed;
    Result<std::vector<io::Node>> nodes;
  };

  Result<std::vector<io::Node>> list(std::string_view path) const {
    return io::nodes_in(root_ + "/" + std::string(path), kMaxFiles);
  }

  void fill(Known& known) {
    std::call_once(known.once, [&] {
      known.nodes = list(known.path);
      listed_ += known.nodes ? known.nodes->size() : 0;
      known.is_listed = true;
    });
  }

  bool list_next() {
    const std::size_t index = next_++;
    if (index >= known_.size() || listed_ > kMaxVisited) return false;
    fill(known_[index]);
    return true;
  }

  std::string root_;
  std::deque<Known> known_;
  std::size_t taken_ = 0;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> listed_ = 0;
  std::vector<std::jthread> threads_;
};

// Entries that lie side by side.
struct Stretch {
  bool fits() const { return count <= kMaxFiles && bytes <= kMaxTotalBytes; }
  std::uint64_t weight() const { return std::max(count * (kMaxTotalBytes / kMaxFiles), bytes); }

  std::size_t first = 0;
  std::size_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t stamp = 0;  // For the folder that it is, should that be left out.
};

// A scope, and how much of a path lies above it.
struct Within {
  Scope& scope;
  std::size_t above = 0;
  bool is_ignored = false;
};

class Walk {
 public:
  Walk(const Place& place, std::string root, const Entries& earlier)
      : place_(place),
        root_(std::move(root)),
        listings_(root_, earlier),
        surroundings_(surroundings_of(place.user, root_)),
        own_{io::id_of(place.paths.state), io::id_of(place.paths.checkpoints())},
        // Of a home folder, what happens to fit is nobody's project.
        keeps_what_fits_(!holds_home(place.user, root_)) {
    entries_.reserve(earlier.size() + earlier.size() / 8);
    for (const Entry& entry : earlier) {
      if (entry.kind == Kind::left_out_folder && entry.mode == kTooLarge)
        too_large_.emplace(entry.path, entry.stamp);
    }
  }

  Survey run(const io::Node& top) {
    folder("", top, {surroundings_.scope, 0, surroundings_.scope.is_ignored});
    if (entries_.front().kind == Kind::folder) entries_.erase(entries_.begin());
    return {std::move(entries_), surroundings_.repository};
  }

 private:
  Stretch folder(const std::string& path, const io::Node& node, const Within& outer) {
    Stretch whole{entries_.size(), 1};
    if (std::ranges::count(own_, node.id) > 0) {
      entries_.push_back({path, Kind::ignored, 0, 1});
      return whole;
    }
    entries_.push_back({path, Kind::folder, node.mode, 1});
    const std::string inside = path.empty() ? "" : path + "/";
    const auto nodes = listings_.take(path);
    const auto has = [&](std::string_view name) {
      return nodes && std::ranges::binary_search(*nodes, name, {}, &io::Node::name);
    };
    std::optional<Scope> nested;
    if (!path.empty() && has(".git"))
      nested = nested_scope(place_.user, surroundings_.users_rules, root_ + "/" + path);
    const Within within = nested ? Within{*nested, inside.size()} : outer;
    IgnoreRules& rules = within.scope.rules;
    const std::size_t outer_rules = rules.size();
    if (has(".gitignore"))
      rules.add(within.scope.prefix + inside.substr(within.above),
                ignore_file_in(root_ + "/" + path));
    whole.stamp = node.stamp ^ rules.digest();
    const auto known = too_large_.find(path);
    const std::size_t visited_before = visited_;
    visited_ += nodes ? nodes->size() : 0;
    if (!nodes && nodes.error().kind != ErrorKind::too_large) {
      leave_out(whole, kUnreadable);
    } else if (!nodes || (known != too_large_.end() && known->second == whole.stamp)) {
      leave_out(whole, kTooLarge);
    } else {
      const bool fits = add_all(inside, *nodes, within, whole);
      if (visited_ - visited_before < kMaxQuickWalk) whole.stamp = 1;
      if (!fits) leave_out(whole, kTooLarge);
    }
    rules.drop_from(outer_rules);
    return whole;
  }

  // Returns whether they fit.
  bool add_all(const std::string& inside, const std::vector<io::Node>& nodes, const Within& within,
               Stretch& whole) {
    std::vector<Stretch> folders;
    std::string ruled = within.scope.prefix + inside.substr(within.above);
    const std::size_t ruled_size = ruled.size();
    for (const io::Node& node : nodes) {
      if (visited_ > kMaxVisited || place_.user.stop.stop_requested()) return false;
      std::string path;
      path.reserve(inside.size() + node.name.size());
      path.append(inside).append(node.name);
      const bool is_folder = node.kind == io::Node::Kind::folder;
      ruled.resize(ruled_size);
      const bool matches =
          within.is_ignored || within.scope.rules.ignores(ruled.append(node.name), is_folder);
      Stretch added{entries_.size(), 1};
      if (node.name == ".git" || node.kind == io::Node::Kind::other ||
          (matches && !within.scope.tracked.has(std::string_view(path).substr(within.above)))) {
        entries_.push_back({std::move(path), Kind::ignored, 0, 1});
      } else if (is_folder) {
        added = folders.emplace_back(folder(path, node, {within.scope, within.above, matches}));
      } else {
        added.bytes = add_file(std::move(path), node);
      }
      whole.count += added.count;
      whole.bytes += added.bytes;
      if (!keeps_what_fits_ && (!whole.fits() || has_left_one_out_)) return false;
    }
    while (!whole.fits() && !folders.empty()) {
      const auto largest = std::ranges::max_element(folders, {}, &Stretch::weight);
      const std::size_t fewer = largest->count - 1;
      whole.count -= fewer;
      whole.bytes -= largest->bytes;
      if (fewer > 0) leave_out(*largest, kTooLarge);
      for (auto later = folders.erase(largest); later != folders.end(); ++later)
        later->first -= fewer;
    }
    return whole.fits() && visited_ <= kMaxVisited;
  }

  std::uint64_t add_file(std::string path, const io::Node& node) {
    if (node.size > kMaxFileBytes) {
      entries_.push_back({std::move(path), Kind::left_out, kTooLarge, node.stamp});
      return 0;
    }
    const bool is_link = node.kind == io::Node::Kind::link;
    entries_.push_back({std::move(path), is_link ? Kind::link : Kind::file, is_link ? 0 : node.mode,
                        node.settles < began_ ? node.stamp : 0, node.size});
    return node.size;
  }

  void leave_out(Stretch& folder, std::uint32_t reason) {
    const auto first = entries_.begin() + static_cast<std::ptrdiff_t>(folder.first);
    *first = {first->path, Kind::left_out_folder, reason, folder.stamp};
    entries_.erase(first + 1, first + static_cast<std::ptrdiff_t>(folder.count));
    has_left_one_out_ = has_left_one_out_ || reason == kTooLarge;
    folder.count = 1;
    folder.bytes = 0;
  }

  const Place& place_;
  std::string root_;
  Millis began_ = io::now().wall;  // Before anything is listed.
  Listings listings_;
  Surroundings surroundings_;
  std::vector<io::FileId> own_;
  bool keeps_what_fits_;
  bool has_left_one_out_ = false;
  std::map<std::string_view, std::uint64_t> too_large_;
  std::size_t visited_ = 0;
  Entries entries_;
};

}  // namespace

bool comes_before(std::string_view one, std::string_view other) {
  const auto rank = [](unsigned char byte) { return byte == '/' ? 0 : byte; };
  return std::ranges::lexicographical_compare(one, other, {}, rank, rank);
}

Result<Survey> survey(const Place& place, const std::string& folder, const Entries& earlier) {
  const auto top = io::node_at(folder);
  if (!top || top->kind != io::Node::Kind::folder)
    return not_found("folder", "the folder " + place.folder + " has gone");
  Survey found = Walk(place, folder, earlier).run(*top);
  if (place.user.stop.stop_requested()) return fail(ErrorKind::busy, "it was stopped");
  return found;
}

}  // namespace berth::daemon::checkpoints
