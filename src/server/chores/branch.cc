#include "chores/branch.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "git/worktrees.h"
#include "io/file.h"

namespace berth::daemon::chores {
namespace {

using git::Git;

constexpr const char* kMerging = "/berth-merging";
constexpr std::size_t kMaxScannedBytes = 64 * kMiB;

git::User unstoppable(git::User user) {
  user.stop = {};
  return user;
}

// Its upkeep would go on in the background, in a worktree that may be gone by then.
Git without_upkeep(const git::User& user, const std::string& folder) {
  return Git(user, folder).with("gc.auto=0").with("maintenance.auto=false");
}

Result<std::vector<std::string>> paths_from(const Git& git, Git::Words words,
                                            std::size_t skipped = 0) {
  const auto listing = git.raw(std::move(words));
  BERTH_TRY(listing);
  std::vector<std::string> paths;
  for (const std::string_view record : git::records(*listing))
    paths.emplace_back(record.substr(skipped));
  return paths;
}

Result<std::vector<std::string>> unmerged_in(const Git& git) {
  return paths_from(git, {"diff", "--name-only", "--no-relative", "--diff-filter=U", "-z"});
}

Result<std::vector<std::string>> uncommitted_in(const Git& git) {
  return paths_from(git,
                    {"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
                     "--ignore-submodules=none"},
                    3);
}

std::string named(std::vector<std::string> paths) {
  for (std::string& path : paths) path = git::shown(path);
  return some_of(paths);
}

Failure conflict(std::string message) {
  return fail(Error{ErrorKind::conflict, std::move(message), kConflict});
}

}  // namespace

Branch::Branch(const git::User& user, core::Worktree worktree)
    : user_(user),
      worktree_(std::move(worktree)),
      git_(without_upkeep(user, worktree_.folder)),
      sure_git_(without_upkeep(unstoppable(user), worktree_.folder)) {}

Result<> Branch::abort_own_merge() const {
  if (!io::exists(git_dir_ + kMerging)) return {};
  // Everything was committed before it began.
  if (io::exists(git_dir_ + "/MERGE_HEAD")) BERTH_TRY(sure_git_({"merge", "--abort"}));
  io::remove_file(git_dir_ + kMerging);
  return {};
}

Result<> Branch::open(const std::string& base) {
  BERTH_TRY(sure_git_.path("--git-dir").map([&](std::string path) { git_dir_ = std::move(path); }));
  BERTH_TRY(abort_own_merge());
  git::catch_up(unstoppable(user_), worktree_);
  if (sure_git_.branch().empty() || io::exists(git_dir_ + "/CHERRY_PICK_HEAD") ||
      io::exists(git_dir_ + "/REVERT_HEAD")) {
    return conflict(fmt::format(
        "{} is on no branch, or amid a rebase, cherry-pick or revert; finish that first",
        worktree_.folder));
  }
  base_ = base.empty() ? worktree_.onto : base;
  if (base_.empty() && worktree_.checkout.empty())
    base_ = Git::of_repository(user_, worktree_.repository).branch();
  if (base_.empty() || base_ == worktree_.branch ||
      !sure_git_({"show-ref", "--verify", "refs/heads/" + base_})) {
    return fail(ErrorKind::invalid,
                fmt::format("{} has no base branch{} to land on; name one with --base",
                            worktree_.branch, base_.empty() ? "" : " " + base_));
  }
  return {};
}

// An agent may have mended a merge's files without telling git.
Result<> Branch::check_resolved() const {
  auto paths = unmerged_in(git_);
  BERTH_TRY(paths);
  std::erase_if(*paths, [&](const std::string& path) {
    const std::string text =
        "\n" + io::read_file(worktree_.folder + "/" + path, kMaxScannedBytes).value_or("");
    return !contains(text, "\n<<<<<<< ") && !contains(text, "\n>>>>>>> ");
  });
  if (paths->empty()) return {};
  return conflict(
      fmt::format("the conflicts in {} are not resolved; resolve them, and commit", named(*paths)));
}

Result<> Branch::commit_all(const std::string& message) {
  BERTH_TRY(check_resolved());
  BERTH_TRY(git_({"add", "--all"}));
  const bool is_merging = io::exists(git_dir_ + "/MERGE_HEAD");
  if (is_merging ||
      !git_({"diff", "--cached", "--quiet", "--no-ext-diff", "--ignore-submodules=dirty"})) {
    const auto made =
        is_merging ? git_({"commit", "--quiet", "--no-edit", "--cleanup=strip"})
                   : git_({"commit", "--quiet", "--cleanup=whitespace", "--file=-"}, message);
    if (!made)
      return made.error().kind == ErrorKind::invalid ? conflict(made.error().message)
                                                     : fail(made.error());
  }
  const auto left = uncommitted_in(git_);
  BERTH_TRY(left);
  if (left->empty()) return {};
  return conflict(
      fmt::format("{} is still not committed, as in a submodule or after a hook changed it; commit "
                  "it, or land again",
                  named(*left)));
}

Result<> Branch::leave_base_out() {
  BERTH_TRY(git_.commit("HEAD").map([&](const std::string& tip) { result_ = tip_ = tip; }));
  has_news_ = !git_({"merge-base", "--is-ancestor", tip_, "refs/heads/" + base_});
  return {};
}

Result<> Branch::bring_in_base(bool squashes) {
  BERTH_TRY(git_.commit("refs/heads/" + base_).map([&](std::string commit) {
    base_commit_ = std::move(commit);
  }));
  BERTH_TRY(io::open_for_append(git_dir_ + kMerging));
  const auto merged =
      sure_git_({"merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-edit",
                 "--no-autostash", "--no-overwrite-ignore", "-m",
                 fmt::format("Merge {} into {}", base_, worktree_.branch), base_commit_});
  const auto conflicts = unmerged_in(sure_git_);
  BERTH_TRY(abort_own_merge());
  if (!merged && conflicts && !conflicts->empty()) {
    return conflict(fmt::format(
        "{0} conflicts with {1} in {2}; run `git merge {1}` in {3}, resolve that, and commit",
        worktree_.branch, base_, named(*conflicts), worktree_.folder));
  }
  BERTH_TRY(merged);
  // Else the next commit would take their old state for a change.
  BERTH_TRY(git::check_out_submodules(user_, worktree_.checkout, worktree_.folder));
  BERTH_TRY(git_.commit("HEAD").map([&](const std::string& tip) { result_ = tip_ = tip; }));
  if (squashes && git_({"diff-tree", "--quiet", base_commit_, tip_})) result_ = base_commit_;
  has_news_ = result_ != base_commit_;
  return {};
}

Result<> Branch::squash(const std::string& message, bool lists_commits) {
  std::string text = message + "\n";
  if (lists_commits) {
    const std::string subjects = git_({"log", "--reverse", "--no-merges", "--no-show-signature",
                                       "--format=* %s", base_commit_ + ".." + tip_})
                                     .value_or("");
    if (subjects != "* " + message) text += "\n" + subjects + "\n";
  }
  // commit-tree runs no hook and signs nothing by itself.
  const std::string file = git_dir_ + "/berth-message";
  BERTH_TRY(io::write_file(file, text));
  BERTH_TRY(git_({"hook", "run", "--ignore-missing", "commit-msg", "--", file}));
  const bool signs = git_({"config", "--type=bool", "commit.gpgSign"}) == "true";
  return git_({"commit-tree", signs ? "--gpg-sign" : "--no-gpg-sign", "-p", base_commit_, "-F",
               file, tip_ + "^{tree}"})
      .map([&](std::string commit) { result_ = std::move(commit); });
}

Result<bool> Branch::has_base_moved() const {
  if (git_.commit("HEAD") != tip_)
    return fail(ErrorKind::conflict,
                fmt::format("{} got another commit meanwhile; land again", worktree_.branch));
  return !base_commit_.empty() && git_.commit("refs/heads/" + base_) != base_commit_;
}

// Empty if it is checked out nowhere.
Result<std::string> Branch::checkout_of_base() const {
  const auto listing = sure_git_.raw({"worktree", "list", "--porcelain", "-z"});
  BERTH_TRY(listing);
  constexpr std::string_view kFolder = "worktree ";
  std::string folder;
  for (const std::string_view line : git::records(*listing)) {
    if (line.starts_with(kFolder)) folder = line.substr(kFolder.size());
    if (line == "branch refs/heads/" + base_) return folder;
  }
  return "";
}

Result<> Branch::check_way() const {
  const auto checkout = checkout_of_base();
  BERTH_TRY(checkout);
  if (checkout->empty() || !has_news_) return {};
  const auto changed = paths_from(
      git_, {"diff-tree", "-r", "--name-only", "--no-renames", "-z", base_commit_, result_});
  BERTH_TRY(changed);
  const auto added = paths_from(git_, {"diff-tree", "-r", "--name-only", "--no-renames",
                                       "--diff-filter=A", "-z", base_commit_, result_});
  BERTH_TRY(added);
  const auto uncommitted = uncommitted_in(Git(user_, *checkout));
  BERTH_TRY(uncommitted);
  std::set<std::string> theirs(uncommitted->begin(), uncommitted->end());
  // Such a file may be ignored there.
  for (const std::string& path : *added) {
    if (io::is_file(*checkout + "/" + path)) theirs.insert(path);
  }
  std::vector<std::string> in_the_way;
  std::ranges::copy_if(*changed, std::back_inserter(in_the_way),
                       [&](const std::string& path) { return theirs.contains(path); });
  if (in_the_way.empty()) return {};
  return fail(
      ErrorKind::conflict,
      fmt::format(
          "your uncommitted work in {} is in the way: {}; commit or stash it, and land again",
          *checkout, named(in_the_way)));
}

Result<> Branch::advance_base() const {
  const auto checkout = checkout_of_base();
  BERTH_TRY(checkout);
  // Both move it only forwards, and in one step. A fetch also spares a branch that is being
  // rebased.
  if (has_news_ && checkout->empty()) {
    BERTH_TRY(
        sure_git_({"fetch", "--quiet", "--no-tags", "--no-recurse-submodules",
                   "--no-write-fetch-head", ".", fmt::format("{}:refs/heads/{}", result_, base_)}));
  } else if (has_news_) {
    BERTH_TRY(without_upkeep(unstoppable(user_),
                             *checkout)({"merge", "--quiet", "--ff-only", "--no-squash",
                                         "--no-autostash", "--no-overwrite-ignore", result_}));
  }
  // After a squash the branch goes on from there. Its files are the same, and a repeat finds that.
  if (result_ != tip_)
    (void)sure_git_({"update-ref", "-m", "land: squashed", "HEAD", result_, tip_});
  return {};
}

}  // namespace berth::daemon::chores
