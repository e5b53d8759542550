// Tells what has been done to a worktree from what came with it. git cannot: a fresh checkout may
// have files that a hook wrote, or that read as changed because of their line ends or a filter.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "git/runner.h"

namespace berth::daemon::git {

// Notes how every file is now, in the worktree's own part of the repository. Those in `except`
// stay touched.
Result<> note_untouched(const Git& worktree, const std::set<std::string, std::less<>>& except = {});
bool has_note(const std::string& git_dir);

// The files that were made, changed or removed since. With no such note, that is all of them.
class Touched {
 public:
  static Result<Touched> in(const Git& worktree);

  // For a folder: anything in it.
  bool has(std::string_view path) const;
  bool has_submodule_repository() const;
  const std::set<std::string, std::less<>>& paths() const { return paths_; }

 private:
  std::set<std::string, std::less<>> paths_;
  bool has_note_ = false;
};

}  // namespace berth::daemon::git
