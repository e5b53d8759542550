// Runs git. Each call blocks.
#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "io/run.h"

namespace berth::daemon::git {

inline constexpr Millis kGitTimeout = 600'000;
inline constexpr std::size_t kMaxGitOutputBytes = 256 * kMiB;

// On whose behalf.
struct User {
  io::Environment environment;
  std::stop_token stop;
  io::Traits traits;
  int lock = -1;  // Each git keeps it open.
};

class Git {
 public:
  using Words = std::vector<std::string>;

  // In a folder of the user's, with their config.
  Git(const User& user, std::string folder);
  // Likewise on a repository itself, which need have no checkout.
  static Git of_repository(const User& user, const std::string& git_dir);
  // On a repository of berth's own, with nobody's config, hooks, filters or attributes.
  static Git sealed(const User& user, const std::string& git_dir);

  const std::string& folder() const { return folder_; }
  // As with `git -c`.
  Git with(const std::string& setting) const;

  // What it printed. Any exit code but 0 is an error.
  Result<std::string> raw(Words words, std::string input = {}) const;
  // Without the last newline.
  Result<std::string> operator()(Words words, std::string input = {}) const;
  // For the caller to adjust, and give to `run`.
  io::Errand errand(Words words) const;
  Result<std::string> run(io::Errand errand) const;

  // What `git rev-parse` gives for an option such as --git-dir, as an absolute path.
  Result<std::string> path(const std::string& option) const;
  Result<std::string> commit(const std::string& name) const;
  // Empty on a detached HEAD.
  std::string branch() const;

 private:
  User user_;
  std::string folder_;
  Words options_;
};

// The parts of `text` that each end in `end`.
std::vector<std::string_view> records(std::string_view text, char end = '\0');

// As git reads a path with any bytes in it.
std::string c_quoted(std::string_view path);

// For a message.
std::string shown(std::string_view path);

}  // namespace berth::daemon::git
