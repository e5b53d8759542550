// The steps of a landing, on one worktree. Only `advance_base` touches anything outside it.
//
// A failure's `what` is kConflict where the agent could mend it.
#pragma once

#include "chores/chores.h"

namespace berth::daemon::chores {

inline constexpr const char* kConflict = "conflict";

class Branch {
 public:
  Branch(const git::User& user, core::Worktree worktree);

  // It first clears away a merge that a kill left half made. `base` is empty for the worktree's
  // own.
  Result<> open(const std::string& base);

  const core::Worktree& worktree() const { return worktree_; }
  const std::string& base() const { return base_; }
  const std::string& result() const { return result_; }
  const git::Git& git() const { return git_; }
  bool has_news() const { return has_news_; }

  Result<> commit_all(const std::string& message);
  // For a branch that is to be pushed as it is.
  Result<> leave_base_out();
  Result<> bring_in_base(bool squashes);
  // Makes the result one commit on the base. The branch stays until `advance_base`.
  Result<> squash(const std::string& message, bool lists_commits);

  // Fails if the branch has moved since its result was made.
  Result<bool> has_base_moved() const;
  // Whether the user's checkout of the base could take the result.
  Result<> check_way() const;
  Result<> advance_base() const;

 private:
  Result<> abort_own_merge() const;
  Result<> check_resolved() const;
  Result<std::string> checkout_of_base() const;

  git::User user_;
  core::Worktree worktree_;
  git::Git git_;
  git::Git sure_git_;  // No Stop cuts it short.
  std::string git_dir_;
  std::string base_;
  std::string base_commit_;
  std::string tip_;     // Of the branch, with the base brought in.
  std::string result_;  // What the base is to become.
  bool has_news_ = false;
};

}  // namespace berth::daemon::chores
