#include "checkpoints/repository.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/file.h"
#include "io/nodes.h"

namespace berth::daemon::checkpoints {
namespace {

constexpr std::size_t kMaxIgnoreFileBytes = kMiB;

std::string small_file(const std::string& path) {
  return io::read_file(path, kMaxIgnoreFileBytes).value_or("");
}

std::string variable_of(const git::User& user, const char* name) {
  const auto found = user.environment.find(name);
  return found != user.environment.end() ? found->second : "";
}

IgnoreRules rules_of_user(const git::User& user, const git::Git& git) {
  const std::string home = variable_of(user, "HOME");
  const std::string config = variable_of(user, "XDG_CONFIG_HOME");
  std::string path = (config.empty() ? home + "/.config" : config) + "/git/ignore";
  bool folds_case = false;
  const std::string settings =
      git.raw({"config", "-z", "--get-regexp", "^core\\.(excludesfile|ignorecase)$"}).value_or("");
  for (const std::string_view setting : git::records(settings)) {
    const std::string value(setting.substr(setting.find('\n') + 1));
    if (setting.starts_with("core.ignorecase")) {
      folds_case = !is_one_of(to_lower(value), {"false", "no", "off", "0", ""});
    } else {
      path = value.starts_with("~/") ? home + value.substr(1) : value;
    }
  }
  IgnoreRules rules(folds_case);
  rules.add("", small_file(std::filesystem::path(git.folder()) / path));
  return rules;
}

Repository repository_around(const git::User& user, const std::string& folder) {
  std::filesystem::path top = folder;
  while (!io::exists(top / ".git")) {
    if (!top.has_relative_path()) return {};
    top = top.parent_path();
  }
  // It stops at the first name that is no commit.
  const std::string told =
      reading_git(user, folder)
          .raw({"rev-parse", "--path-format=absolute", "--show-toplevel", "--show-prefix",
                "--git-common-dir", "--revs-only", "HEAD", "MERGE_HEAD"})
          .value_or("");
  std::vector<std::string_view> lines = git::records(told, '\n');
  lines.resize(5);
  return {std::string(lines[0]), std::string(lines[1]), std::string(lines[2]),
          std::string(lines[3]), std::string(lines[4])};
}

}  // namespace

git::Git reading_git(const git::User& user, const std::string& folder) {
  return git::Git(user, folder).with("core.fsmonitor=");
}

bool holds_home(const git::User& user, const std::string& folder) {
  const std::string home = variable_of(user, "HOME");
  return folder == "/" || (!home.empty() && (io::real_path(home) + "/").starts_with(folder + "/"));
}

bool TrackedPaths::has(std::string_view path) {
  if (const auto git = std::exchange(git_, std::nullopt)) {
    const std::string listing = git->raw({"ls-files", "-z"}).value_or("");
    listing_.assign(listing.begin(), listing.end());
    paths_ = git::records({listing_.data(), listing_.size()});
  }
  if (path.empty()) return !paths_.empty();
  const std::string folder = std::string(path) + "/";
  const auto next = std::ranges::lower_bound(paths_, std::string_view(folder));
  return (next != paths_.end() && next->starts_with(folder)) ||
         std::ranges::binary_search(paths_, path);
}

// git follows no link to one.
std::string ignore_file_in(const std::string& folder) {
  return io::read_node(folder + "/.gitignore", io::Node::Kind::file, kMaxIgnoreFileBytes)
      .value_or("");
}

Surroundings surroundings_of(const git::User& user, const std::string& folder) {
  Surroundings found{repository_around(user, folder)};
  const Repository& repository = found.repository;
  if (!repository.common_dir.empty()) {
    found.users_rules = rules_of_user(user, reading_git(user, repository.top));
    Scope& scope = found.scope = {found.users_rules, TrackedPaths(reading_git(user, folder)),
                                  repository.prefix};
    scope.rules.add("", small_file(repository.common_dir + "/info/exclude"));
    std::string above;
    for (const std::string_view name : git::records(repository.prefix, '/')) {
      scope.rules.add(above, ignore_file_in(repository.top + "/" + above));
      scope.is_ignored = scope.rules.ignores(above.append(name), true) || scope.is_ignored;
      above += '/';
    }
    if (above.empty() || (!scope.is_ignored && !holds_home(user, repository.top)) ||
        scope.tracked.has(""))
      return found;
  }
  // An empty folder needs no git at all.
  IgnoreRules rules;
  if (!io::nodes_in(folder, 0)) rules = rules_of_user(user, reading_git(user, "/"));
  return {{}, rules, {rules}};
}

// It reads git's files itself, since a process for each of a hundred submodules would be slow.
Scope nested_scope(const git::User& user, const IgnoreRules& users_rules, const std::string& top) {
  constexpr std::string_view kPointer = "gitdir:";
  std::filesystem::path git_dir = top + "/.git";
  if (const std::string text = small_file(git_dir); text.starts_with(kPointer))
    git_dir = std::filesystem::path(top) / trim(std::string_view(text).substr(kPointer.size()));
  git_dir /= trim(small_file(git_dir / "commondir"));
  Scope scope{users_rules, TrackedPaths(reading_git(user, top))};
  scope.rules.add("", small_file(git_dir / "info/exclude"));
  return scope;
}

}  // namespace berth::daemon::checkpoints
