#include "agents/project.h"

#include <algorithm>

#include "base/text.h"
#include "io/file.h"

namespace berth::daemon {
namespace {

using Path = std::filesystem::path;

// The path that git keeps in `file`, after `prefix`.
Path path_kept_in(const Path& file, std::string_view prefix) {
  const std::string text = io::read_file(file, kMaxFolderConfigBytes).value_or("");
  if (text.empty() || !text.starts_with(prefix)) return {};
  return io::real_path(file.parent_path() / trim(std::string_view(text).substr(prefix.size())));
}

// Any folder can claim to be a worktree, so the repository must say so too.
Path repository_of(const Path& checkout) {
  const Path own = path_kept_in(checkout / ".git", "gitdir:");
  if (own.parent_path().filename() != "worktrees" ||
      path_kept_in(own / "gitdir", "") != checkout / ".git") {
    return checkout;
  }
  const Path common = own.parent_path().parent_path();
  return common.filename() == ".git" ? common.parent_path() : common;
}

}  // namespace

std::vector<Path> upwards_from(const std::string& folder) {
  std::vector<Path> folders{io::real_path(folder + "/.")};
  if (!folders[0].has_filename()) folders[0] = folders[0].parent_path();
  while (folders.back().has_relative_path()) folders.push_back(folders.back().parent_path());
  return folders;
}

Project project_of(const std::string& cwd) {
  Project project;
  for (const Path& folder : upwards_from(cwd)) {
    project.folders.push_back(folder);
    if (!io::exists(folder / ".git")) continue;
    project.top = folder;
    project.root = project.folders.emplace_back(repository_of(folder));
    return project;
  }
  project.root = project.folders.front();
  return project;
}

std::string git_folder_of(const Project& project) {
  return project.top.empty() || project.top == project.root
             ? Path()
             : path_kept_in(Path(project.top) / ".git", "gitdir:");
}

bool is_within(const Project& project, const std::string& top) {
  return top.starts_with('/') && std::ranges::any_of(project.folders, [&](const std::string& one) {
           return (one + "/").starts_with(top.ends_with('/') ? top : top + "/");
         });
}

Json read_settings(const std::string& path, std::size_t max_bytes) {
  const std::string text = io::is_file(path) ? io::read_file(path, max_bytes).value_or("") : "";
  std::string plain;
  for (const std::string_view line : split_lines(text)) {
    if (!trim(line).starts_with("//")) plain += line;
  }
  return parse_json(plain).value_or(Json());
}

}  // namespace berth::daemon
