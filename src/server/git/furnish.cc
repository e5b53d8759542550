#include "git/furnish.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "git/worktrees.h"
#include "io/file.h"
#include "io/nodes.h"

namespace berth::daemon::git {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIncludeFile = ".worktreeinclude";

// The branch may have a link where the other checkout has a folder.
bool leads_through_link(const std::string& folder, std::string_view path) {
  for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string_view::npos;) {
    std::error_code missing;
    if (fs::is_symlink(fs::path(folder) / path.substr(0, end), missing)) return true;
  }
  return false;
}

Result<> copy(const std::string& from, const std::string& to, std::string_view path) {
  const fs::path target = fs::path(to) / path;
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  if (!error)
    fs::copy(fs::path(from) / path, target,
             fs::copy_options::recursive | fs::copy_options::copy_symlinks |
                 fs::copy_options::skip_existing,
             error);
  if (!error) return {};
  return fail(ErrorKind::not_stored,
              fmt::format("cannot copy {} from {}: {}", shown(path), from, error.message()));
}

// The name and the path of each.
std::vector<std::pair<std::string, std::string>> submodules_in(const Git& git) {
  if (!io::exists(git.folder() + "/.gitmodules")) return {};
  constexpr std::string_view kBefore = "submodule.";
  constexpr std::string_view kAfter = ".path\n";
  std::vector<std::pair<std::string, std::string>> all;
  const std::string listing =
      git.raw({"config", "--file", ".gitmodules", "-z", "--get-regexp", R"(^submodule\..*\.path$)"})
          .value_or("");
  for (const std::string_view record : records(listing)) {
    const std::size_t end = record.find(kAfter);
    const std::string path(
        record.substr(std::min(end, record.size() - kAfter.size()) + kAfter.size()));
    if (end != std::string_view::npos &&
        git({"--literal-pathspecs", "ls-files", "--stage", "--", path})
            .value_or("")
            .starts_with("160000"))
      all.emplace_back(record.substr(kBefore.size(), end - kBefore.size()), path);
  }
  return all;
}

}  // namespace

Result<> check_out_submodules(const User& user, const std::string& checkout,
                              const std::string& folder) {
  const Git git(user, folder);
  for (const auto& [name, path] : submodules_in(git)) {
    const std::string own = fmt::format("{}/{}", folder, path);
    const std::string theirs = fmt::format("{}/{}", checkout, path);
    const bool has_theirs = !checkout.empty() && io::exists(theirs + "/.git");
    const Git::Words update{"--literal-pathspecs", "submodule", "update", "--quiet", "--init",
                            "--checkout",          "--",        path};
    // The user's own copy needs no network, and may have commits that were never pushed.
    const bool is_new = !io::exists(own + "/.git");
    const bool is_done = has_theirs && is_new &&
                         git.with("protocol.file.allow=always")
                             .with(fmt::format("submodule.{}.url={}", name, theirs))(update);
    if (const auto url = has_theirs && is_new && io::exists(own + "/.git")
                             ? Git(user, theirs)({"config", "remote.origin.url"})
                             : "";
        url && !url->empty())
      BERTH_TRY(Git(user, own)({"config", "remote.origin.url", *url}));
    if (!is_done && !git(update)) {
      if (has_theirs && io::exists(own + "/.git"))
        (void)Git(user, own).with("protocol.file.allow=always")(
            {"fetch", "--quiet", theirs, "HEAD"});
      BERTH_TRY(git(update));
    }
    if (io::exists(own + "/.git"))
      BERTH_TRY(check_out_submodules(user, has_theirs ? theirs : "", own));
  }
  return {};
}

Result<> copy_included(const User& user, const std::string& checkout, const std::string& folder) {
  if (checkout.empty() || !io::is_file(checkout + "/" + kIncludeFile)) return {};
  const Git git(user, checkout);
  const auto named = git.raw(
      {"ls-files", "-z", "--others", "--ignored", fmt::format("--exclude-from={}", kIncludeFile)});
  BERTH_TRY(named);
  io::Errand errand = git.errand({"check-ignore", "-z", "--stdin"});
  errand.input = *named;
  // It exits with 1 if none is ignored.
  const auto ignored = io::run(std::move(errand), user.stop);
  BERTH_TRY(ignored);
  if (ignored->code > 1)
    return fail(ErrorKind::invalid, "git check-ignore failed: " + repair_utf8(ignored->errors));
  for (const std::string_view path : records(ignored->output)) {
    if (user.stop.stop_requested()) return fail(ErrorKind::busy, "it was stopped");
    if (!leads_through_link(folder, path) && !io::node_at(fs::path(folder) / path))
      BERTH_TRY(copy(checkout, folder, path));
  }
  return {};
}

Result<> copy_uncommitted(const User& user, const std::string& checkout,
                          const std::string& folder) {
  const Git git(user, checkout);
  const auto status = git.raw({"status", "--porcelain", "-z", "--no-renames",
                               "--untracked-files=all", "--ignore-submodules=all"});
  BERTH_TRY(status);
  // What is gone goes first, since a folder may have taken a file's place.
  for (const bool removes : {true, false}) {
    for (const std::string_view line : records(*status)) {
      const std::string_view path = line.substr(3);
      if (leads_through_link(folder, path)) continue;
      std::error_code ignored;
      if (removes) fs::remove_all(fs::path(folder) / path, ignored);
      if (!removes && io::node_at(fs::path(checkout) / path))
        BERTH_TRY(copy(checkout, folder, path));
    }
  }
  for (const auto& submodule : submodules_in(git)) {
    const std::string theirs = checkout + "/" + submodule.second;
    const std::string own = folder + "/" + submodule.second;
    if (!io::exists(theirs + "/.git") || !io::exists(own + "/.git")) continue;
    const Git inner = Git(user, own).with("protocol.file.allow=always");
    if (inner.commit("HEAD") != Git(user, theirs).commit("HEAD").value_or("")) {
      BERTH_TRY(inner({"fetch", "--quiet", theirs, "HEAD"}));
      BERTH_TRY(inner({"checkout", "--quiet", "--detach", "FETCH_HEAD"}));
    }
    BERTH_TRY(copy_uncommitted(user, theirs, own));
  }
  return {};
}

}  // namespace berth::daemon::git
