#include "jobs/git.h"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "base/text.h"
#include "io/file.h"
#include "io/run.h"
#include "io/system.h"

namespace berth::daemon::git {
namespace {

constexpr Millis kGitTimeout = 600'000;
constexpr auto kLookAgain = std::chrono::milliseconds(50);

class Git {
 public:
  Git(const Place& place, std::string folder)
      : environment_(place.environment), folder_(std::move(folder)), stop_(place.stop) {
    // A command that a git hook starts has these, and they would point git elsewhere.
    for (const char* name :
         {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"})
      environment_.erase(name);
    environment_.insert_or_assign("GIT_OPTIONAL_LOCKS", std::string("0"));
    environment_.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  }

  void use_index(const std::string& path) { environment_["GIT_INDEX_FILE"] = path; }

  Result<std::string> raw(std::vector<std::string> words, std::string input = {}) const {
    const std::string verb = words.at(0);
    words.insert(words.begin(), {"git", "-C", folder_, "-c", "core.quotePath=false"});
    auto ran = io::run({std::move(words), environment_, "/", std::move(input), kGitTimeout}, stop_);
    BERTH_TRY(ran);
    if (ran->code == 0) return std::move(ran->output);
    return fail(ErrorKind::invalid,
                fmt::format("git {} failed: {}", verb, trim(repair_utf8(ran->errors))));
  }

  Result<std::string> operator()(std::vector<std::string> words, std::string input = {}) const {
    return raw(std::move(words), std::move(input)).map([](const std::string& text) {
      return std::string(trim(text));
    });
  }

  Result<std::string> path(const std::string& option) const {
    return (*this)({"rev-parse", "--path-format=absolute", option});
  }
  Result<std::string> commit(const std::string& name) const {
    return (*this)({"rev-parse", "--verify", "--quiet", name + "^{commit}"});
  }

 private:
  io::Environment environment_;
  std::string folder_;
  std::stop_token stop_;
};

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
    return fmt::format("it has {} files, such as {}", what,
                       headline(repair_utf8(status->substr(3)), kMaxQuotedBytes));
  }
  // git status does not look at a file that is marked assume-unchanged or skip-worktree.
  const auto files = git.raw({"ls-files", "-v"});
  BERTH_TRY(files);
  for (const std::string_view line : split_lines(*files)) {
    if (line.starts_with("H ")) continue;
    return fmt::format("git is told to overlook changes to {}",
                       headline(repair_utf8(line.substr(2)), kMaxQuotedBytes));
  }
  return "";
}

// The worktree's own reflog goes with it, and may be all that leads to a commit that was left
// behind.
Result<std::string> stray_commits(const Git& git) {
  const auto made =
      git.raw({"log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"});
  BERTH_TRY(made);
  const auto known =
      git.raw({"log", "--walk-reflogs", "--no-show-signature", "--format=^%H", "--branches", "--"});
  BERTH_TRY(known);
  std::string commits = "HEAD\n" + *known;
  for (const std::string_view line : split_lines(*made)) {
    const std::size_t space = line.find(' ');
    if (line.substr(space + 1).starts_with("commit"))
      commits.append(line.substr(0, space)).append("\n");
  }
  const auto stray = git(
      {"rev-list", "--max-count=1", "--abbrev-commit", "--stdin", "--not", "--branches"}, commits);
  BERTH_TRY(stray);
  return stray->empty() ? "" : fmt::format("its commit {} is on no branch", *stray);
}

// With a copy of the index, so that untracked files show and the real one is untouched.
Result<std::string> diff_of_files(Git git, std::vector<std::string> command) {
  const auto folder = git.path("--git-dir");
  BERTH_TRY(folder);
  const std::string index = fmt::format("{}/berth-{}.index", *folder, io::random_uuid());
  std::error_code none_yet;
  std::filesystem::copy_file(*folder + "/index", index, none_yet);
  // git trusts an entry that is older than its index.
  std::filesystem::last_write_time(
      index, std::filesystem::last_write_time(*folder + "/index", none_yet), none_yet);
  git.use_index(index);
  auto text = git.raw({"add", "--intent-to-add", "--", ":/"}).and_then([&](const std::string&) {
    return git.raw(command);
  });
  io::remove_file(index);
  return text;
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
  for (const auto check : {unfinished_work, unsaved_files, stray_commits}) {
    if (const auto reason = check(git); reason != "") return keep(reason);
  }
  // A restore goes on from where the session was, which need not be where it began.
  worktree.head = git.commit("HEAD").value_or(worktree.head);
  if (const auto branch = git({"branch", "--show-current"}); branch && !branch->empty())
    worktree.branch = *branch;
  const auto removed = Git(place, worktree.repository)({"worktree", "remove", place.folder});
  return removed ? worktree : keep(removed);
}

Result<std::string> diff(const Place& place, const std::optional<core::Worktree>& worktree,
                         Millis created) {
  std::vector<std::string> command{"diff",          "--no-color",      "--no-ext-diff",
                                   "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"};
  if (worktree && !io::exists(place.folder)) {
    command.insert(
        command.end(),
        {worktree->base, worktree->head.empty() ? worktree->branch : worktree->head, "--"});
    return Git(place, worktree->repository).raw(command);
  }
  const Git git(place, place.folder);
  const auto base = worktree ? worktree->base
                             : git.commit(fmt::format("HEAD@{{@{} +0000}}", created / 1000))
                                   .or_else([&](const Error&) { return git.commit("HEAD"); });
  if (!base) return fail(ErrorKind::unsupported, base.error().message);
  command.insert(command.end(), {*base, "--"});
  return diff_of_files(git, std::move(command));
}

}  // namespace berth::daemon::git
