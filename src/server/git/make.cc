#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <thread>

#include "base/text.h"
#include "git/furnish.h"
#include "git/untouched.h"
#include "git/worktrees.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon::git {
namespace {

constexpr auto kLookAgain = std::chrono::milliseconds(50);
constexpr const char* kMakingName = "/berth-making";

// At first `repository` is the folder that the session was created in.
Git source_of(const User& user, const core::Worktree& worktree) {
  const std::string& path = worktree.repository;
  return io::exists(path + "/HEAD") && io::is_folder(path + "/objects")
             ? Git::of_repository(user, path)
             : Git(user, path);
}

// The name that a branch goes by now, which `git branch -m` leaves in its reflog.
std::string present_name(const Git& source, const std::string& branch) {
  const std::string entry =
      source({"log", "--walk-reflogs", "--no-show-signature", "--max-count=1", "--format=%gD",
              "--fixed-strings", fmt::format("--grep-reflog=renamed refs/heads/{} to ", branch),
              "--glob=refs/heads", "--"})
          .value_or("");
  constexpr std::string_view kHeads = "refs/heads/";
  if (!entry.starts_with(kHeads)) return branch;
  return entry.substr(kHeads.size(), entry.rfind("@{") - kHeads.size());
}

// The remote branch of that name, or nothing.
Result<std::string> remote_branch(const Git& source, const std::string& branch) {
  const auto listed =
      source.raw({"for-each-ref", "--format=%(objectname) %(refname)", "refs/remotes/*/" + branch});
  BERTH_TRY(listed);
  const std::string preferred = source({"config", "checkout.defaultRemote"}).value_or("");
  std::set<std::string_view> commits;
  std::vector<std::string> names;
  for (const std::string_view line : records(*listed, '\n')) {
    const std::string name(line.substr(line.find(' ') + 1));
    if (name == fmt::format("refs/remotes/{}/{}", preferred, branch)) return name;
    commits.insert(line.substr(0, line.find(' ')));
    names.insert(name == "refs/remotes/origin/" + branch ? names.begin() : names.end(), name);
  }
  if (commits.size() <= 1) return names.empty() ? "" : names.front();
  return fail(ErrorKind::conflict,
              fmt::format("which {0} is meant? {1} differ; choose one with: git branch {0} {2}",
                          branch, fmt::join(names, " and "), names.front()));
}

// Returns whether it made one. It does not in a repository with no commit.
Result<bool> make_branch(const Git& source, const core::Worktree& worktree) {
  const std::string& branch = worktree.branch;
  const auto remote =
      worktree.head.empty() && worktree.start.empty() ? remote_branch(source, branch) : "";
  BERTH_TRY(remote);
  if (!remote->empty() && source({"branch", "--track", branch, *remote})) return true;
  std::string from = worktree.head.empty() ? worktree.start : worktree.head;
  if (from.empty()) from = remote->empty() ? "HEAD" : *remote;
  const auto start = source.commit(from);
  if (start)
    return source({"branch", "--no-track", branch, *start}).map([](auto&&) { return true; });
  if (worktree.head.empty() && source({"for-each-ref", "--count=1", "refs/heads"}) == "")
    return false;
  return fail(ErrorKind::invalid,
              fmt::format("there is no commit to begin {0} on; make it with: git branch {0} COMMIT",
                          branch));
}

// Before 2.42, git adds a worktree only on a commit.
Result<> add_with_no_commit(const User& user, const Git& source, const core::Worktree& worktree) {
  if (source.branch() == worktree.branch) {
    return fail(ErrorKind::conflict,
                fmt::format("{} is already checked out; choose another name", worktree.branch));
  }
  const auto commit = source({"mktree"}).and_then([&](const std::string& tree) {
    return source.with("user.name=berth")
        .with("user.email=berth@localhost")({"commit-tree", "--no-gpg-sign", "-m", "", tree});
  });
  BERTH_TRY(commit);
  BERTH_TRY(source.with("core.logAllRefUpdates=false")(
      {"worktree", "add", "--quiet", "--no-checkout", "--detach", worktree.folder, *commit}));
  BERTH_TRY(Git(user, worktree.folder)({"symbolic-ref", "HEAD", "refs/heads/" + worktree.branch}));
  return {};
}

// The git of a daemon that crashed goes on by itself.
Result<> await_other_git(const User& user, const std::string& folder, const std::string& git_dir) {
  const Millis deadline = io::now().steady + kGitTimeout;
  while (io::exists(git_dir + "/locked") || io::exists(git_dir + "/index.lock")) {
    if (user.stop.stop_requested() || io::now().steady > deadline)
      return fail(ErrorKind::conflict, fmt::format("a checkout in {} did not finish", folder));
    std::this_thread::sleep_for(kLookAgain);
  }
  return {};
}

bool is_gits_own(const std::string& name) {
  return std::isupper(static_cast<unsigned char>(name[0])) != 0 || name.ends_with(".lock") ||
         std::ranges::any_of(
             std::initializer_list<std::string_view>{"index", "sharedindex", "config", "rebase-",
                                                     "gc.", "fsmonitor", "berth-"},
             [&](std::string_view start) { return name.starts_with(start); }) ||
         is_one_of(name, {"branches", "common", "commondir", "description", "gitdir", "hooks",
                          "info", "locked", "logs", "modules", "objects", "packed-refs", "refs",
                          "reftable", "remotes", "rr-cache", "sequencer", "shallow", "worktrees"});
}

// A filter such as git-crypt looks for its key in the git folder, and a worktree has its own.
void share_what_filters_keep(const Git& source, const std::string& git_dir) {
  if (!source({"config", "--get-regexp", "^filter\\."})) return;
  for (const char* option : {"--git-dir", "--git-common-dir"}) {
    const std::string from = source.path(option).value_or("");
    for (const std::string& name : io::list_folder(from)) {
      std::error_code is_there;
      if (!is_gits_own(name))
        std::filesystem::create_symlink(from + "/" + name, git_dir + "/" + name, is_there);
    }
  }
}

// As `git worktree add` would have. Returns what went wrong, if anything.
std::string run_hook(const User& user, const Git& source, const Git& git, const std::string& head) {
  for (const Git* home : {&source, &git}) {
    const auto hook =
        (*home)({"rev-parse", "--path-format=absolute", "--git-path", "hooks/post-checkout"});
    if (!hook || !io::find_program(*hook, {}, "/")) continue;
    io::Errand errand = git.errand({});
    errand.argv = {"/bin/sh", "-c", R"("$0" "$@" >&2)", *hook, std::string(head.size(), '0'),
                   head,      "1"};
    errand.cwd = git.folder();
    const auto ran = io::run(std::move(errand), user.stop);
    if (ran && ran->code == 0) return "";
    return "The worktree is made, but its post-checkout hook failed: " +
           (ran ? fmt::format("it exited with {}. {}", ran->code, trim(repair_utf8(ran->errors)))
                : ran.error().message);
  }
  return "";
}

Result<> check_out(const User& user, const Git& source, core::Worktree& worktree) {
  const Git git(user, worktree.folder);
  const auto git_dir = git.path("--git-dir");
  BERTH_TRY(git_dir);
  BERTH_TRY(await_other_git(user, worktree.folder, *git_dir));
  BERTH_TRY(io::open_for_append(*git_dir + kMakingName));
  share_what_filters_keep(source, *git_dir);
  if (const auto head = git.commit("HEAD")) {
    if (!io::exists(*git_dir + "/index"))
      BERTH_TRY(git({"reset", "--hard", "--quiet", "--no-recurse-submodules"}));
    worktree.notice = run_hook(user, source, git, *head);
  }
  if (const Result<> done = check_out_submodules(
          user, worktree.seed ? worktree.seed->folder : worktree.checkout, worktree.folder);
      !done)
    worktree.notice += "A submodule is not checked out: " + done.error().message;
  // A repeat must not take the parent's work for a part of the checkout.
  if (!has_note(*git_dir)) {
    BERTH_TRY(copy_included(user, worktree.checkout, worktree.folder));
    BERTH_TRY(note_untouched(git));
  }
  if (worktree.seed && io::exists(worktree.seed->folder + "/.git"))
    BERTH_TRY(copy_uncommitted(user, worktree.seed->folder, worktree.folder));
  io::remove_file(*git_dir + kMakingName);
  return {};
}

// The local branch that `start` names or stands for, or nothing.
std::string branch_for(const Git& source, const std::string& start) {
  if (start.empty()) return source.branch();
  const std::string ref =
      source({"rev-parse", "--symbolic-full-name", "--verify", "--quiet", start}).value_or("");
  constexpr std::string_view kHeads = "refs/heads/";
  constexpr std::string_view kRemotes = "refs/remotes/";
  if (ref.starts_with(kHeads)) return ref.substr(kHeads.size());
  return ref.starts_with(kRemotes) ? ref.substr(ref.find('/', kRemotes.size()) + 1) : "";
}

// What is known only while `repository` is still the folder that the session was created in.
Result<> note_origin(const User& user, core::Worktree& worktree) {
  if (worktree.seed)
    worktree.start = Git(user, worktree.seed->folder).commit("HEAD").value_or(worktree.start);
  if (worktree.subfolder || !io::exists(worktree.repository)) return {};
  const Git source = source_of(user, worktree);
  if (!worktree.start.empty() && !source.commit(worktree.start))
    return fail(ErrorKind::not_found,
                fmt::format("the base {} is no commit of {}; give a branch, tag or commit",
                            worktree.start, worktree.repository));
  worktree.checkout = source.path("--show-toplevel").value_or("");
  worktree.onto = branch_for(source, worktree.start);
  return {};
}

// And so may hold somebody's work.
bool is_made(const User& user, const core::Worktree& worktree) {
  if (!io::exists(worktree.folder + "/.git")) return false;
  const auto git_dir = Git(user, worktree.folder).path("--git-dir");
  if (!git_dir || !worktree.kept.empty()) return true;
  return !io::exists(*git_dir + kMakingName) && io::list_folder(worktree.folder).size() > 1;
}

Result<> make_anew(const User& user, core::Worktree& worktree) {
  if (!io::exists(worktree.repository)) {
    return fail(ErrorKind::not_found,
                fmt::format("its repository {} is gone; put it back, or a link to it",
                            worktree.repository));
  }
  const Git source = source_of(user, worktree);
  BERTH_TRY(source.path("--git-common-dir"));
  std::string& branch = worktree.branch;
  if (branch.starts_with('-') || source({"check-ref-format", "--branch", branch}) != branch) {
    return fail(ErrorKind::invalid,
                fmt::format("git takes no branch named \"{}\"; choose another name", branch));
  }
  const auto has_branch = [&] { return source.commit("refs/heads/" + branch).has_value(); };
  Result<bool> made_branch = false;
  Result<> made;
  if (!io::exists(worktree.folder + "/.git")) {
    // git may still list a folder that somebody has deleted.
    if (!io::exists(worktree.folder)) (void)source({"worktree", "remove", worktree.folder});
    if (!worktree.base.empty() && !has_branch()) branch = present_name(source, branch);
    if (!has_branch()) made_branch = make_branch(source, worktree);
    BERTH_TRY(made_branch);
    made = has_branch()
               ? source({"worktree", "add", "--quiet", "--no-checkout", worktree.folder, branch})
                     .map([](auto&&) {})
               : add_with_no_commit(user, source, worktree);
  }
  if (made) {
    made = check_out(user, source, worktree);
    if (!made) (void)source({"worktree", "remove", "--force", "--force", worktree.folder});
  }
  if (!made && *made_branch) (void)source({"branch", "--delete", "--force", branch});
  return made;
}

Result<> make_one(const User& user, core::Worktree& worktree) {
  BERTH_TRY(note_origin(user, worktree));
  if (!is_made(user, worktree)) BERTH_TRY(make_anew(user, worktree));
  if (!worktree.subfolder)
    worktree.subfolder = source_of(user, worktree)({"rev-parse", "--show-prefix"}).value_or("");
  catch_up(user, worktree);
  if (worktree.base.empty()) worktree.base = Git(user, worktree.folder).commit("HEAD").value_or("");
  worktree.kept.clear();
  // The branch need not have it.
  return io::make_folder(worktree.cwd());
}

}  // namespace

void catch_up(const User& user, core::Worktree& worktree) {
  if (!io::exists(worktree.folder + "/.git")) return;
  const Git git(user, worktree.folder);
  worktree.repository = git.path("--git-common-dir").value_or(worktree.repository);
  if (const std::string branch = git.branch(); !branch.empty()) worktree.branch = branch;
}

Result<core::Worktree> make(const User& user, core::Worktree worktree) {
  const bool is_first = worktree.base.empty();
  for (core::Worktree* one : core::each_of(worktree)) {
    const Result<> made = make_one(user, *one);
    if (!made && is_first && one != &worktree) hand_back(user, worktree);
    BERTH_TRY(made);
    if (one != &worktree) worktree.notice += std::exchange(one->notice, "");
  }
  worktree.is_branch_removed = false;
  return worktree;
}

}  // namespace berth::daemon::git
