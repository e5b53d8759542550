#include "checkpoints/survey.h"

#include <algorithm>
#include <map>

#include "io/nodes.h"
#include "io/system.h"

namespace berth::daemon::checkpoints {
namespace {

// Past it the whole folder is left out, so that no walk is long.
constexpr std::size_t kMaxVisited = 3 * kMaxFiles;
// A folder with fewer names is walked again even if it was too large.
constexpr std::size_t kMaxQuickWalk = 10'000;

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
  Walk(const Place& place, std::string root, const IgnoreRules& users_rules, const Entries& earlier)
      : place_(place),
        root_(std::move(root)),
        users_rules_(users_rules),
        own_{io::id_of(place.paths.state), io::id_of(place.paths.checkpoints())},
        // Of a home folder, what happens to fit is nobody's project.
        keeps_what_fits_(!holds_home(place.user, root_)) {
    entries_.reserve(earlier.size() + earlier.size() / 8);
    for (const Entry& entry : earlier) {
      if (entry.kind == Kind::left_out_folder && entry.mode == kTooLarge)
        too_large_.emplace(entry.path, entry.stamp);
    }
  }

  Entries take() { return std::move(entries_); }

  Stretch folder(const std::string& path, const io::Node& node, const Within& outer) {
    Stretch whole{entries_.size(), 1};
    if (std::ranges::count(own_, node.id) > 0) {
      entries_.push_back({path, Kind::ignored, 0, 1});
      return whole;
    }
    entries_.push_back({path, Kind::folder, node.mode, 1});
    const std::string inside = path.empty() ? "" : path + "/";
    const auto nodes = io::nodes_in(root_ + "/" + path, kMaxFiles);
    const auto has = [&](std::string_view name) {
      return nodes && std::ranges::binary_search(*nodes, name, {}, &io::Node::name);
    };
    std::optional<Scope> nested;
    if (!path.empty() && has(".git"))
      nested = nested_scope(place_.user, users_rules_, root_ + "/" + path);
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

 private:
  // Returns whether they fit.
  bool add_all(const std::string& inside, const std::vector<io::Node>& nodes, const Within& within,
               Stretch& whole) {
    std::vector<Stretch> folders;
    std::string ruled = within.scope.prefix + inside.substr(within.above);
    const std::size_t ruled_size = ruled.size();
    for (const io::Node& node : nodes) {
      if (visited_ > kMaxVisited || place_.user.stop.stop_requested()) return false;
      std::string path = inside + node.name;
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
  const IgnoreRules& users_rules_;
  std::vector<io::FileId> own_;
  bool keeps_what_fits_;
  bool has_left_one_out_ = false;
  std::map<std::string_view, std::uint64_t> too_large_;
  Millis began_ = io::now().wall;
  std::size_t visited_ = 0;
  Entries entries_;
};

}  // namespace

bool comes_before(std::string_view one, std::string_view other) {
  const auto rank = [](unsigned char byte) { return byte == '/' ? 0 : byte; };
  return std::ranges::lexicographical_compare(one, other, {}, rank, rank);
}

Result<Entries> survey(const Place& place, const std::string& folder, Surroundings& surroundings,
                       const Entries& earlier) {
  const auto top = io::node_at(folder);
  if (!top || top->kind != io::Node::Kind::folder)
    return not_found("folder", "the folder " + place.folder + " has gone");
  Walk walk(place, folder, surroundings.users_rules, earlier);
  walk.folder("", *top, {surroundings.scope, 0, surroundings.scope.is_ignored});
  if (place.user.stop.stop_requested()) return fail(ErrorKind::busy, "it was stopped");
  Entries entries = walk.take();
  if (entries.front().kind == Kind::folder) entries.erase(entries.begin());
  return entries;
}

}  // namespace berth::daemon::checkpoints
