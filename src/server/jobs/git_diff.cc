#include <fmt/format.h>

#include <filesystem>

#include "io/file.h"
#include "io/system.h"
#include "jobs/git_runner.h"

namespace berth::daemon::git {
namespace {

namespace fs = std::filesystem;

// With a copy of the index, so that untracked files show and the real one is untouched.
Result<std::string> diff_of_files(Git git, std::vector<std::string> command) {
  const auto folder = git.path("--git-dir");
  BERTH_TRY(folder);
  const std::string index = fmt::format("{}/berth-{}.index", *folder, io::random_uuid());
  std::error_code none_yet;
  fs::copy_file(*folder + "/index", index, none_yet);
  // git trusts an entry that is older than its index.
  fs::last_write_time(index, fs::last_write_time(*folder + "/index", none_yet), none_yet);
  git.use_index(index);
  auto text = git.raw({"add", "--intent-to-add", "--", ":/"}).and_then([&](const std::string&) {
    return git.raw(command);
  });
  io::remove_file(index);
  return text;
}

}  // namespace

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
