// What checkpoints need to know of the user's repositories, which they only read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkpoints/checkpoints.h"
#include "checkpoints/ignore.h"

namespace berth::daemon::checkpoints {

// Runs no hook of the user's.
git::Git reading_git(const git::User& user, const std::string& folder);

// Whether the folder is the user's home, or above it.
bool holds_home(const git::User& user, const std::string& folder);

// The paths that a repository tracks in a folder, from there. git is asked only when one is needed.
class TrackedPaths {
 public:
  TrackedPaths() = default;
  explicit TrackedPaths(git::Git git) : git_(std::move(git)) {}

  // For a folder: anything in it. The empty path is the folder itself.
  bool has(std::string_view path);

 private:
  std::optional<git::Git> git_;
  std::vector<char> listing_;
  std::vector<std::string_view> paths_;
};

// The repository that a folder is part of. One above it that tracks nothing in it does not count
// if it ignores the folder, or is the home folder's.
struct Repository {
  std::string top;
  std::string prefix;      // From there to the folder: empty, or ending in a slash.
  std::string common_dir;  // Empty where there is no repository.
  std::string head;        // Empty with no commit yet.
  std::string merge_head;  // Of a merge that is not committed yet.
};

// What decides whether a path is ignored, from one repository's top or a plain folder down.
struct Scope {
  IgnoreRules rules;  // For paths from the repository's top.
  TrackedPaths tracked;
  std::string prefix;
  bool is_ignored = false;  // All of it, apart from what is tracked.
};

struct Surroundings {
  Repository repository;
  IgnoreRules users_rules;
  Scope scope;  // With the rules from above the folder.
};

Surroundings surroundings_of(const git::User& user, const std::string& folder);
Scope nested_scope(const git::User& user, const IgnoreRules& users_rules, const std::string& top);

// The text of a folder's .gitignore.
std::string ignore_file_in(const std::string& folder);

}  // namespace berth::daemon::checkpoints
