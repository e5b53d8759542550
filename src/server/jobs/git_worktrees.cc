#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "base/text.h"
#include "io/file.h"
#include "io/system.h"
#include "jobs/git_runner.h"

namespace berth::daemon::git {
namespace {

namespace fs = std::filesystem;

constexpr auto kLookAgain = std::chrono::milliseconds(50);

std::string quote_path(std::string_view path) {
  return headline(repair_utf8(path), kMaxQuotedBytes);
}

// Each of these gives the reason to keep a worktree, or nothing.

Result<std::string> unfinished_work(const Git& git) {
  const auto folder = git.path("--git-dir");
  BERTH_TRY(folder);
  for (const auto& [name, what] : {std::pair("MERGE_HEAD", "merge"),
                                   {"rebase-merge", "rebase"},
                                   {"rebase-apply", "rebase"},
                                   {"CHERRY_PICK_HEAD", "cherry-pick"},
                                   {"REVERT_HEAD", "revert"},
                                   {"sequencer", "cherry-pick or revert"},
                                   {"BISECT_LOG", "bisect"}}) {
    if (io::exists(*folder + "/" + name)) return fmt::format("it has an unfinished {}", what);
  }
  return "";
}

Result<std::string> unsaved_files(const Git& git) {
  const auto status = git.raw({"status", "--porcelain", "--ignored", "--untracked-files=normal",
                               "--ignore-submodules=none"});
  BERTH_TRY(status);
  if (!status->empty()) {
    const char* what = status->starts_with("??")   ? "untracked"
                       : status->starts_with("!!") ? "ignored"
                                                   : "changed";
    return fmt::format("it has {} files, such as {}", what, quote_path(status->substr(3)));
  }
  // git status does not look at a file that is marked assume-unchanged or skip-worktree.
  const auto files = git.raw({"ls-files", "-v"});
  BERTH_TRY(files);
  for (const std::string_view line : split_lines(*files)) {
    if (line.starts_with("H ")) continue;
    return fmt::format("git is told to overlook changes to {}", quote_path(line.substr(2)));
  }
  return "";
}

struct Tracked {
  std::string path;
  std::string blob;
  bool is_regular = false;
};

Result<std::vector<Tracked>> tracked_files(const Git& git) {
  const auto listing = git.raw({"ls-files", "--stage", "-z"});
  BERTH_TRY(listing);
  std::vector<Tracked> files;
  std::istringstream lines(*listing);
  // MODE BLOB STAGE, a tab, PATH
  for (std::string line; std::getline(lines, line, '\0');) {
    const std::size_t blob = line.find(' ') + 1;
    files.push_back({line.substr(line.find('\t') + 1),
                     line.substr(blob, line.find(' ', blob) - blob), line.starts_with("100")});
  }
  return files;
}

// git status looks neither inside a submodule that is not initialized, nor at anything named .git.
Result<std::string> unseen_files(const Git& git) {
  const auto files = tracked_files(git);
  BERTH_TRY(files);
  std::set<std::string> known{".git"};
  for (const Tracked& file : *files) known.insert(file.path);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(git.folder(), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string path = entry->path().lexically_relative(git.folder());
    if (fs::is_directory(entry->symlink_status(error)) || known.contains(path)) continue;
    return fmt::format("it has files that git does not look at, such as {}", quote_path(path));
  }
  if (error) return fail(ErrorKind::internal, "cannot list its files: " + error.message());
  return "";
}

std::string as_c_string(std::string_view path) {
  std::string quoted = "\"";
  for (const char byte : path) quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  return quoted + "\"\n";
}

bool have_same_bytes(const std::string& one, const std::string& other) {
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

// A filter can keep part of a file from git, as one for notebooks does their output. So a file's
// bytes must be those of its blob, or those that a checkout gives.
Result<std::string> unsaved_bytes(const Git& git) {
  auto files = tracked_files(git);
  BERTH_TRY(files);
  std::erase_if(*files, [](const Tracked& file) { return !file.is_regular; });
  std::string paths;
  for (const Tracked& file : *files) paths += as_c_string(file.path);
  const auto hashed = git.raw({"hash-object", "--no-filters", "--stdin-paths"}, paths);
  BERTH_TRY(hashed);
  const auto blobs = split_lines(*hashed);
  std::vector<std::string> converted;
  paths.clear();
  for (std::size_t index = 0; index < files->size(); ++index) {
    if (index < blobs.size() && trim(blobs[index]) == (*files)[index].blob) continue;
    paths += as_c_string(converted.emplace_back((*files)[index].path));
  }
  const auto folder = git.path("--git-dir");
  BERTH_TRY(folder);
  const std::string copy = *folder + "/berth-checkout/";
  const auto made = git.raw({"checkout-index", "--force", "--prefix=" + copy, "--stdin"}, paths);
  const auto differs = std::ranges::find_if(converted, [&](const std::string& path) {
    return !have_same_bytes(git.folder() + "/" + path, copy + path);
  });
  std::error_code none_made;
  fs::remove_all(copy, none_made);
  BERTH_TRY(made);
  if (differs == converted.end()) return "";
  return fmt::format("a checkout would not give {} back as it is", quote_path(*differs));
}

// The repositories of its submodules, initialized or not, are in the worktree's own part of .git.
Result<std::string> submodules(const Git& git) {
  return git.path("--git-dir").map([](const std::string& folder) {
    return std::string(io::exists(folder + "/modules") ? "it has a submodule's repository" : "");
  });
}

// The worktree's own refs and reflogs go with it, and may be all that leads to a commit. A reflog's
// messages do not tell which commits were made here, so every one must be reachable without them.
Result<std::string> stray_commits(const Git& git) {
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

// The git of a daemon that crashed goes on by itself, and keeps the worktree locked until it is
// done.
Result<> await_checkout(const Place& place) {
  const auto folder = Git(place, place.folder).path("--git-dir");
  const Millis deadline = io::now().steady + kGitTimeout;
  while (folder && io::exists(*folder + "/locked")) {
    if (place.stop.stop_requested() || io::now().steady > deadline) {
      return fail(
          ErrorKind::conflict,
          fmt::format("a checkout in {0} did not finish; run: git worktree remove -f -f {0}",
                      place.folder));
    }
    std::this_thread::sleep_for(kLookAgain);
  }
  return {};
}

}  // namespace

Result<core::Worktree> make(const Place& place, core::Worktree worktree) {
  const Git git(place, worktree.repository);
  const std::string branch = worktree.branch;
  const auto repository = git.path("--git-common-dir");
  BERTH_TRY(repository);
  if (branch.starts_with('-') || git({"check-ref-format", "--branch", branch}) != branch) {
    return fail(ErrorKind::invalid,
                fmt::format("git takes no branch named \"{}\"; choose another name", branch));
  }
  if (worktree.kept.empty() && io::exists(place.folder + "/.git")) BERTH_TRY(await_checkout(place));
  if (!io::exists(place.folder + "/.git")) {
    // git may still list a folder that somebody has deleted.
    if (!io::exists(place.folder)) (void)git({"worktree", "remove", place.folder});
    const bool exists = git.commit("refs/heads/" + branch) ||
                        (worktree.head.empty() &&
                         git({"for-each-ref", "refs/remotes/*/" + branch}).value_or("") != "");
    std::vector<std::string> add{"worktree", "add", "--quiet", place.folder, branch};
    if (!exists)
      add = {"worktree",
             "add",
             "--quiet",
             "-b",
             branch,
             place.folder,
             worktree.head.empty() ? "HEAD" : worktree.head};
    BERTH_TRY(git(add));
  }
  worktree.repository = *repository;
  worktree.kept.clear();
  if (!worktree.base.empty()) return worktree;
  const auto base = Git(place, place.folder).commit("HEAD");
  BERTH_TRY(base);
  worktree.base = *base;
  return worktree;
}

core::Worktree hand_back(const Place& place, core::Worktree worktree) {
  if (!io::exists(place.folder)) return worktree;
  const Git git(place, place.folder);
  const auto keep = [&](const Result<std::string>& reason) {
    worktree.kept = reason ? *reason : "a check failed: " + reason.error().message;
    return worktree;
  };
  for (const auto check :
       {unfinished_work, unsaved_files, submodules, unseen_files, unsaved_bytes, stray_commits}) {
    if (const auto reason = check(git); reason != "") return keep(reason);
  }
  // A restore goes on from where the session was, which need not be where it began.
  worktree.head = git.commit("HEAD").value_or(worktree.head);
  if (const auto branch = git({"branch", "--show-current"}); branch && !branch->empty())
    worktree.branch = *branch;
  const auto removed = Git(place, worktree.repository)({"worktree", "remove", place.folder});
  return removed ? worktree : keep(removed);
}

}  // namespace berth::daemon::git
