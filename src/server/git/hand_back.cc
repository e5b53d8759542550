#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/text.h"
#include "git/untouched.h"
#include "git/worktrees.h"
#include "io/file.h"
#include "io/nodes.h"

namespace berth::daemon::git {
namespace {

struct Tracked {
  std::string path;
  std::string blob;
  bool is_regular = false;
  bool is_overlooked = false;  // Marked assume-unchanged or skip-worktree.
};

struct Checkout {
  bool has(const std::string& path) const {
    return io::node_at(git.folder() + "/" + path).has_value();
  }

  Git git;
  std::string git_dir;
  Touched touched;
  std::vector<Tracked> files;  // The touched ones.
};

Result<Checkout> look_over(const Git& git) {
  const auto git_dir = git.path("--git-dir");
  BERTH_TRY(git_dir);
  auto touched = Touched::in(git);
  BERTH_TRY(touched);
  const auto listing = git.raw({"ls-files", "-v", "--stage", "-z"});
  BERTH_TRY(listing);
  Checkout checkout{git, *git_dir, std::move(*touched)};
  // TAG MODE BLOB STAGE, a tab, PATH
  for (const std::string_view line : records(*listing)) {
    const auto fields = records(line.substr(0, line.find('\t')), ' ');
    const std::string path(line.substr(line.find('\t') + 1));
    if (!checkout.touched.has(path) || !checkout.has(path)) continue;
    checkout.files.push_back(
        {path, std::string(fields.at(2)), fields.at(1).starts_with("100"), fields.at(0) != "H"});
  }
  return checkout;
}

// Each of these gives the reason to keep a worktree, or nothing.

Result<std::string> unfinished_work(const Checkout& checkout) {
  for (const auto& [name, what] : {std::pair("MERGE_HEAD", "merge"),
                                   {"rebase-merge", "rebase"},
                                   {"rebase-apply", "rebase"},
                                   {"CHERRY_PICK_HEAD", "cherry-pick"},
                                   {"REVERT_HEAD", "revert"},
                                   {"sequencer", "cherry-pick or revert"},
                                   {"BISECT_LOG", "bisect"}}) {
    if (io::exists(checkout.git_dir + "/" + name))
      return fmt::format("it has an unfinished {}", what);
  }
  return "";
}

Result<std::string> unsaved_files(const Checkout& checkout) {
  const auto status = checkout.git.raw({"status", "--porcelain", "-z", "--no-renames", "--ignored",
                                        "--untracked-files=normal", "--ignore-submodules=none"});
  BERTH_TRY(status);
  for (const std::string_view line : records(*status)) {
    const bool is_staged = !contains(" ?!", line.substr(0, 1));
    if (!is_staged && !checkout.touched.has(line.substr(3))) continue;
    const char* what = line[0] == '?' ? "untracked" : line[0] == '!' ? "ignored" : "changed";
    return fmt::format("it has {} files, such as {}", what, shown(line.substr(3)));
  }
  return "";
}

// Those of its submodules, initialized or not, are in the worktree's own part of .git.
Result<std::string> submodules(const Checkout& checkout) {
  return checkout.touched.has_submodule_repository() ? "it has a submodule's repository" : "";
}

// git status looks neither inside a submodule that is not initialized, nor at anything named .git.
Result<std::string> unseen_files(const Checkout& checkout) {
  std::set<std::string_view> known;
  for (const Tracked& file : checkout.files) known.insert(file.path);
  for (const std::string& path : checkout.touched.paths()) {
    if (known.contains(path) || !checkout.has(path) ||
        io::is_folder(checkout.git.folder() + "/" + path))
      continue;
    return fmt::format("it has files that git does not look at, such as {}", shown(path));
  }
  return "";
}

bool have_same_bytes(const std::string& one, const std::string& other) {
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

// A filter can keep part of a file from git, as one for notebooks does their output, and git can be
// told to overlook a file. So its bytes must be those of its blob, or those that a checkout gives.
Result<std::string> unsaved_bytes(const Checkout& checkout) {
  const Git& git = checkout.git;
  const auto reason = [](const Tracked& file) {
    return file.is_overlooked
               ? fmt::format("git is told to overlook changes to {}", shown(file.path))
               : fmt::format("a checkout would not give {} back as it is", shown(file.path));
  };
  std::vector<const Tracked*> files;
  std::string paths;
  for (const Tracked& file : checkout.files) {
    if (!file.is_regular && file.is_overlooked) return reason(file);
    if (file.is_regular) paths += c_quoted(files.emplace_back(&file)->path) + '\n';
  }
  const auto hashed = git.raw({"hash-object", "--no-filters", "--stdin-paths"}, paths);
  BERTH_TRY(hashed);
  const auto blobs = records(*hashed, '\n');
  std::vector<const Tracked*> converted;
  paths.clear();
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (index < blobs.size() && blobs[index] == files[index]->blob) continue;
    if (files[index]->is_overlooked) return reason(*files[index]);
    paths += c_quoted(converted.emplace_back(files[index])->path) + '\n';
  }
  const std::string copy = checkout.git_dir + "/berth-checkout/";
  const auto made = git.raw({"checkout-index", "--force", "--prefix=" + copy, "--stdin"}, paths);
  const auto differs = std::ranges::find_if(converted, [&](const Tracked* file) {
    return !have_same_bytes(git.folder() + "/" + file->path, copy + file->path);
  });
  std::error_code none_made;
  std::filesystem::remove_all(copy, none_made);
  BERTH_TRY(made);
  return differs == converted.end() ? "" : reason(**differs);
}

// The worktree's own refs and reflogs go with it, and may be all that leads to a commit. A reflog's
// messages do not tell which commits were made here, so every one must be reachable without them.
Result<std::string> stray_commits(const Checkout& checkout) {
  const Git& git = checkout.git;
  if (!git.commit("HEAD")) {
    return io::size_of(checkout.git_dir + "/logs/HEAD") == 0
               ? ""
               : "it has left its commits for a branch that has none";
  }
  const auto own = git.raw({"log", "--walk-reflogs", "--no-show-signature", "--format=%H", "HEAD",
                            "--glob=refs/worktree/*", "--"});
  BERTH_TRY(own);
  const auto known =
      git.raw({"log", "--walk-reflogs", "--no-show-signature", "--format=^%H", "--branches", "--"});
  BERTH_TRY(known);
  const auto stray =
      git({"rev-list", "--max-count=1", "--abbrev-commit", "--stdin", "--glob=refs/worktree/*",
           "--not", "--exclude=refs/worktree/*", "--glob=refs/*"},
          fmt::format("HEAD\n{}\n{}{}", git.commit("ORIG_HEAD").value_or("HEAD"), *own, *known));
  BERTH_TRY(stray);
  return stray->empty() ? "" : fmt::format("its commit {} is on no branch", *stray);
}

Result<std::string> reason_to_keep(const Git& git) {
  const auto checkout = look_over(git);
  BERTH_TRY(checkout);
  for (const auto check :
       {unfinished_work, unsaved_files, submodules, unseen_files, unsaved_bytes, stray_commits}) {
    if (auto reason = check(*checkout); reason != "") return reason;
  }
  return "";
}

Result<> remove_worktree(const User& user, const core::Worktree& worktree) {
  // With no .git of its own, git would take it for a part of whatever repository is above it.
  const Git git(user, worktree.folder);
  if (io::exists(worktree.folder + "/.git") && git.path("--git-dir")) {
    BERTH_TRY(Git::of_repository(
        user, worktree.repository)({"worktree", "remove", "--force", worktree.folder}));
    return {};
  }
  std::error_code error;
  std::filesystem::remove_all(worktree.folder, error);
  if (error) return fail(ErrorKind::internal, "cannot remove it: " + error.message());
  return {};
}

std::string reason_for(const User& user, const core::Worktree& worktree) {
  const Result<std::string> reason = io::exists(worktree.folder + "/.git")
                                         ? reason_to_keep(Git(user, worktree.folder))
                                         : "it is no longer a worktree";
  return reason ? *reason : "a check failed: " + reason.error().message;
}

// Only if its base has all of it.
bool remove_branch(const User& user, const core::Worktree& worktree, const std::string& branch) {
  const Git git = Git::of_repository(user, worktree.repository);
  return branch != worktree.onto &&
         git({"merge-base", "--is-ancestor", "refs/heads/" + branch,
              "refs/heads/" + worktree.onto}) &&
         git({"branch", "--delete", "--force", branch});
}

}  // namespace

core::Worktree hand_back(const User& user, core::Worktree worktree) {
  worktree.kept.clear();
  std::vector<core::Worktree*> present = core::each_of(worktree);
  std::erase_if(present, [](const core::Worktree* one) { return !io::exists(one->folder); });
  for (core::Worktree* one : present) {
    catch_up(user, *one);
    if (worktree.is_discarded || !worktree.kept.empty()) continue;
    worktree.kept = reason_for(user, *one);
    if (one != &worktree && !worktree.kept.empty())
      worktree.kept = fmt::format("it goes with {}, and {}", one->folder, worktree.kept);
  }
  for (core::Worktree* one : present) {
    if (!worktree.kept.empty()) return worktree;
    // A restore goes on from where the session was, which need not be where it began.
    if (io::exists(one->folder + "/.git"))
      one->head = Git(user, one->folder).commit("HEAD").value_or(one->head);
    if (const Result<> removed = remove_worktree(user, *one); !removed)
      worktree.kept = "a check failed: " + removed.error().message;
  }
  if (!worktree.kept.empty() || worktree.landed.empty()) return worktree;
  for (const core::Worktree& other : worktree.others) remove_branch(user, other, worktree.landed);
  worktree.is_branch_removed =
      remove_branch(user, worktree, worktree.landed) && worktree.branch == worktree.landed;
  return worktree;
}

}  // namespace berth::daemon::git
