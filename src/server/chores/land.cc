// A landing. The base moves last and in one step, so a kill at any point leaves it as it was, or
// landed; the repeat then finds nothing more to land.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/ids.h"
#include "base/text.h"
#include "chores/branch.h"
#include "chores/shell.h"
#include "config/config.h"

namespace berth::daemon::chores {
namespace {

constexpr const char* kCheckFailed = "check";
// Somebody who does not land through berth may move the base while the check runs.
constexpr int kMaxRounds = 3;

// A branch that has changed the check is held to its own, once the user trusts that.
Result<api::Commands> commands_for(const Branch& branch) {
  auto commands = commands_of(branch.worktree());
  if (branch.git()({"diff", "--quiet", fmt::format("refs/heads/{}...HEAD", branch.base()), "--",
                    kCommandsFile}))
    return commands;
  auto own = read_commands(branch.worktree().folder);
  return !own || !own->check.empty() ? own : commands;
}

Result<> check(const Site& site, const Branch& branch) {
  const auto commands = commands_for(branch);
  BERTH_TRY(commands);
  if (commands->check.empty()) return {};
  const std::string& folder = branch.worktree().folder;
  const auto may_run = site.may_run(folder, *commands);
  BERTH_TRY(may_run);
  if (!*may_run)
    return fail(
        ErrorKind::conflict,
        fmt::format(
            "the check cannot run in a repository that you do not trust; run `berth trust {}`",
            folder));
  const auto finish = run_command(site, branch.worktree(), "check", commands->check);
  BERTH_TRY(finish);
  if (finish->code == 0) return {};
  return fail(Error{ErrorKind::conflict,
                    fmt::format("the check `{}` exited with status {}:\n{}", commands->check,
                                finish->code, trim(finish->tail)),
                    kCheckFailed});
}

Result<std::string> remote_for(const Branch& branch) {
  const git::Git& git = branch.git();
  for (const std::string& key :
       {"branch." + branch.worktree().branch + ".pushRemote", std::string("remote.pushDefault"),
        "branch." + branch.base() + ".remote"}) {
    if (auto remote = git({"config", key}); remote && *remote != ".") return remote;
  }
  const std::string all = git({"remote"}).value_or("");
  const auto names = git::records(all, '\n');
  if (names.size() == 1) return all;
  if (std::ranges::count(names, "origin") > 0) return "origin";
  return fail(ErrorKind::invalid,
              "the repository has no remote to push to; add one, or set remote.pushDefault");
}

// Gives its address. gh refuses a second one for a branch, and names the first.
Result<std::string> open_pull_request(const Site& site, const Branch& branch,
                                      const std::string& message) {
  io::Errand errand = branch.git().errand({});
  const std::string& name = branch.worktree().branch;
  const std::size_t end = std::min(message.find('\n'), message.size());
  errand.argv = {"gh",
                 "pr",
                 "create",
                 "--base",
                 branch.base(),
                 "--head",
                 name,
                 "--title",
                 message.substr(0, end),
                 "--body",
                 std::string(trim(message.substr(end)))};
  errand.cwd = branch.worktree().folder;
  if (!io::find_program("gh", errand.environment, errand.cwd))
    return fail(ErrorKind::not_found, "there is no gh on the session's PATH; install GitHub's CLI");
  const auto remote = remote_for(branch);
  BERTH_TRY(remote);
  BERTH_TRY(branch.git()({"push", "--quiet", "--set-upstream", "--", *remote,
                          fmt::format("refs/heads/{0}:refs/heads/{0}", name)}));
  const auto ran = io::run(std::move(errand), site.user.stop);
  BERTH_TRY(ran);
  const std::string said = repair_utf8(ran->code == 0 ? ran->output : ran->errors);
  const std::size_t address = said.rfind("http");
  if (address == std::string::npos || (ran->code != 0 && !contains(said, "already exists")))
    return fail(ErrorKind::invalid,
                fmt::format("{} is pushed, but gh opened no pull request: {}", name, trim(said)));
  return said.substr(address, said.find_first_of(" \r\n", address) - address);
}

class Landing {
 public:
  Landing(Site site, const api::Land& asked, std::string message)
      : site_(std::move(site)), asked_(asked), message_(std::move(message)) {}

  Result<> run() {
    // Even one that was stopped has to clear up.
    const std::stop_token stop = std::exchange(site_.user.stop, {});
    auto own = take_over(site_);
    site_.user.stop = stop;
    BERTH_TRY(own);
    locks_.push_back(std::move(*own));
    site_.user.environment["GIT_TERMINAL_PROMPT"] = std::string("0");
    std::set<std::string>
        repositories;  // Their order keeps two landings from waiting for each other.
    for (const core::Worktree* one : core::each_of(site_.worktree)) {
      Branch& branch = branches_.emplace_back(site_.user, *one);
      BERTH_TRY(branch.open(one == &site_.worktree ? asked_.base : ""));
      repositories.insert(branch.worktree().repository);
    }
    landed.branch = branches_.front().worktree().branch;
    landed.base = branches_.front().base();
    for (Branch& branch : branches_) BERTH_TRY(branch.commit_all(message_));
    if (asked_.pr) return propose();
    for (const std::string& repository : repositories) {
      auto lock = await_lock(site_, fingerprint(repository),
                             "Waiting for another landing on this repository.");
      BERTH_TRY(lock);
      locks_.push_back(std::move(*lock));
    }
    for (int round = 0; round < kMaxRounds; ++round) {
      const auto is_current = prepare();
      BERTH_TRY(is_current);
      if (*is_current) return advance();
    }
    return fail(ErrorKind::conflict, fmt::format("{} moved during each of {} checks; land again",
                                                 landed.base, kMaxRounds));
  }

  api::Landed landed;

 private:
  // Returns whether no base has moved meanwhile.
  Result<bool> prepare() {
    for (Branch& branch : branches_) {
      BERTH_TRY(branch.bring_in_base(asked_.squash));
      BERTH_TRY(branch.check_way());
    }
    for (Branch& branch : branches_) {
      if (branch.has_news()) BERTH_TRY(check(site_, branch));
      if (branch.has_news() && asked_.squash)
        BERTH_TRY(branch.squash(message_, asked_.message.empty()));
    }
    for (const Branch& branch : branches_) {
      const auto has_moved = branch.has_base_moved();
      BERTH_TRY(has_moved);
      if (*has_moved) return false;
      BERTH_TRY(branch.check_way());
    }
    return true;
  }

  Result<> advance() {
    if (site_.user.stop.stop_requested()) return fail(ErrorKind::busy, "it was stopped");
    for (const Branch& branch : branches_) BERTH_TRY(branch.advance_base());
    landed.commit = branches_.front().result();
    landed.outcome = api::LandOutcome::landed;
    landed.detail = std::ranges::any_of(branches_, &Branch::has_news)
                        ? fmt::format("{} has landed on {}.", landed.branch, landed.base)
                        : fmt::format("{} has all of {} already.", landed.base, landed.branch);
    return {};
  }

  Result<> propose() {
    for (Branch& branch : branches_) {
      BERTH_TRY(branch.leave_base_out());
      if (branch.has_news()) BERTH_TRY(check(site_, branch));
      BERTH_TRY(branch.has_base_moved());
    }
    for (const Branch& branch : branches_) {
      if (!branch.has_news()) continue;
      const auto url = open_pull_request(site_, branch, message_);
      BERTH_TRY(url);
      if (landed.url.empty()) landed.url = *url;
      landed.detail +=
          fmt::format("{}The pull request is {}", landed.detail.empty() ? "" : "\n", *url);
    }
    if (landed.url.empty())
      return fail(
          ErrorKind::conflict,
          fmt::format("{} has all of it already, so there is nothing to propose", landed.base));
    landed.outcome = api::LandOutcome::proposed;
    return {};
  }

  Site site_;
  const api::Land& asked_;
  std::string message_;
  std::vector<io::Fd> locks_;
  std::vector<Branch> branches_;
};

}  // namespace

api::Landed land(Site site, const api::Land& asked, const std::string& title) {
  const std::stop_token stop = site.user.stop;
  Landing landing(std::move(site), asked, asked.message.empty() ? title : asked.message);
  const Result<> done = landing.run();
  if (done) return landing.landed;
  api::Landed failed{.branch = landing.landed.branch, .base = landing.landed.base};
  const Error& error = done.error();
  failed.outcome = stop.stop_requested()        ? api::LandOutcome::stopped
                   : error.what == kConflict    ? api::LandOutcome::conflict
                   : error.what == kCheckFailed ? api::LandOutcome::check_failed
                                                : api::LandOutcome::refused;
  failed.detail = stop.stop_requested() ? "the landing was stopped" : error.message;
  return failed;
}

}  // namespace berth::daemon::chores
