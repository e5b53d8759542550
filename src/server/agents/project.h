// The folders and files that an agent takes its settings from.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/limits.h"

namespace berth::daemon {

// A larger file counts as empty. Claude Code's own also holds its history of prompts.
inline constexpr std::size_t kMaxAgentConfigBytes = 16 * kMiB;
inline constexpr std::size_t kMaxFolderConfigBytes = 64 * kKiB;

struct Project {
  std::string root;                  // What trust is given to.
  std::string top;                   // Of its checkout. Empty outside a repository.
  std::vector<std::string> folders;  // From the session's up to its checkout's top, and the root.
};

Project project_of(const std::string& cwd);
// Where git keeps a worktree's index and HEAD. Empty for any other checkout.
std::string git_folder_of(const Project& project);
bool is_within(const Project& project, const std::string& top);

// From the folder itself up to "/", with links resolved.
std::vector<std::filesystem::path> upwards_from(const std::string& folder);

// Null if it is missing or broken. Some agents allow lines of comment.
Json read_settings(const std::string& path, std::size_t max_bytes);

}  // namespace berth::daemon
