// Runs git in one folder.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/text.h"
#include "io/run.h"
#include "jobs/git.h"

namespace berth::daemon::git {

inline constexpr Millis kGitTimeout = 600'000;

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

  const std::string& folder() const { return folder_; }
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

}  // namespace berth::daemon::git
