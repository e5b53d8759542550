#include "sessions/naming.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "agents/project.h"
#include "base/ids.h"
#include "base/text.h"

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxNamePartBytes = 60;
constexpr std::size_t kMaxMadeUpBytes = 32;
constexpr std::size_t kUniqueDigits = 6;

// Its repository's and its branch's, as far as they are plain.
std::string name_for(const core::Worktree& worktree) {
  std::string repository = std::filesystem::path(project_of(worktree.repository).root).filename();
  if (repository == ".git")
    repository = std::filesystem::path(worktree.repository).parent_path().filename();
  if (repository.ends_with(".git")) repository.resize(repository.rfind('.'));
  std::string name = fmt::format("{}-{}", prefix_within(repository, kMaxNamePartBytes),
                                 prefix_within(worktree.branch, kMaxNamePartBytes));
  std::ranges::replace_if(
      name,
      [](unsigned char byte) {
        return byte < 0x80 && std::isalnum(byte) == 0 && byte != '.' && byte != '_';
      },
      '-');
  return repair_utf8(name);
}

}  // namespace

std::string branch_for(std::string_view words, const std::string& id) {
  const std::string name = slug_of(words, kMaxMadeUpBytes);
  return (name.empty() ? "task" : name) + "-" + fingerprint(id).substr(0, kUniqueDigits);
}

void name_worktrees(const io::Paths& paths, core::State& state) {
  core::Worktree& own = state.worktree.value();
  std::size_t count = 0;
  for (core::Worktree* one : core::each_of(own)) {
    one->branch = own.branch;
    one->folder = fmt::format("{}/{}-{}-{}", paths.worktrees(), name_for(*one), state.number,
                              state.id.substr(0, state.id.find('-')));
    if (count++ > 0) one->folder += fmt::format("-{}", count);
  }
  state.settings.cwd = own.cwd();
}

}  // namespace berth::daemon
