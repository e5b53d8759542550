#include "git/untouched.h"

#include <fmt/format.h>

#include <map>
#include <thread>

#include "io/file.h"
#include "io/nodes.h"
#include "io/system.h"

namespace berth::daemon::git {
namespace {

constexpr std::size_t kMaxNotedFiles = 2'000'000;
constexpr Millis kMaxSettling = 2000;
constexpr const char* kNoteName = "/berth-untouched";
// The submodules' repositories are noted as if they were here.
constexpr std::string_view kModules = ".git/modules/";

struct Stamps {
  Result<> add(const std::string& folder, const std::string& prefix) {
    const auto nodes = io::nodes_in(folder, kMaxNotedFiles - std::min(kMaxNotedFiles, of.size()));
    BERTH_TRY(nodes);
    for (const io::Node& node : *nodes) {
      const std::string path = prefix + node.name;
      // A mere `git status` rewrites an index.
      if (path == ".git" || (prefix.starts_with(kModules) && node.name == "index")) continue;
      if (node.kind == io::Node::Kind::folder) {
        BERTH_TRY(add(folder + "/" + node.name, path + "/"));
      } else {
        of.emplace(path, fmt::format("{:x}", node.stamp));
        settles = std::max(settles, node.settles);
      }
    }
    return {};
  }

  std::map<std::string, std::string, std::less<>> of;
  Millis settles = 0;
};

Result<Stamps> stamps_in(const std::string& folder, const std::string& git_dir) {
  Stamps stamps;
  BERTH_TRY(stamps.add(folder, ""));
  if (io::exists(git_dir + "/modules"))
    BERTH_TRY(stamps.add(git_dir + "/modules", std::string(kModules)));
  return stamps;
}

}  // namespace

bool has_note(const std::string& git_dir) { return io::exists(git_dir + kNoteName); }

Result<> note_untouched(const Git& worktree, const std::set<std::string, std::less<>>& except) {
  const auto git_dir = worktree.path("--git-dir");
  BERTH_TRY(git_dir);
  auto stamps = stamps_in(worktree.folder(), *git_dir);
  BERTH_TRY(stamps);
  for (const std::string& path : except) stamps->of[path] = std::string("touched");
  std::string note;
  for (const auto& [path, stamp] : stamps->of) note += fmt::format("{} {}{}", stamp, path, '\0');
  BERTH_TRY(io::write_file(*git_dir + kNoteName, note));
  const Millis unsettled = std::clamp<Millis>(stamps->settles - io::now().wall, 0, kMaxSettling);
  std::this_thread::sleep_for(std::chrono::milliseconds(unsettled));
  return {};
}

Result<Touched> Touched::in(const Git& worktree) {
  const auto git_dir = worktree.path("--git-dir");
  BERTH_TRY(git_dir);
  auto now = stamps_in(worktree.folder(), *git_dir);
  BERTH_TRY(now);
  Touched touched;
  const auto note = io::read_file(*git_dir + kNoteName, kMaxGitOutputBytes);
  touched.has_note_ = note.has_value();
  for (const std::string_view line : records(note ? *note : std::string_view())) {
    const std::string_view path = line.substr(line.find(' ') + 1);
    const auto found = now->of.find(path);
    if (found == now->of.end()) {
      touched.paths_.emplace(path);
    } else if (found->second == line.substr(0, line.find(' '))) {
      now->of.erase(found);
    }
  }
  for (const auto& entry : now->of) touched.paths_.insert(entry.first);
  return touched;
}

bool Touched::has(std::string_view path) const {
  if (!has_note_ || paths_.contains(path)) return true;
  const std::string folder = std::string(path) + (path.ends_with('/') ? "" : "/");
  const auto next = paths_.lower_bound(folder);
  return next != paths_.end() && next->starts_with(folder);
}

bool Touched::has_submodule_repository() const {
  const auto next = paths_.lower_bound(kModules);
  return next != paths_.end() && next->starts_with(kModules);
}

}  // namespace berth::daemon::git
