// Brings files from the user's commits into a scratch store, as a checkout would write them.
#pragma once

#include "checkpoints/course.h"
#include "checkpoints/store.h"

namespace berth::daemon::checkpoints {

class Commits {
 public:
  Commits(const git::User& user, const Repository& repository, const Store& scratch);

  // The files in the session's folder in which two commits differ. An empty one has none.
  Result<std::pair<Files, Files>> differences(const std::string& before,
                                              const std::string& after) const;

  // How the folder, which now has `present`, is in a commit.
  Result<Files> files_at(const std::string& commit, Files present) const;

  // `base` with what other people's commits have changed since.
  Result<Files> with_arrivals(const Course& course, Files base, const Files& present) const;

 private:
  using Side = RawChange::Side;

  Result<std::vector<RawChange>> changes(git::Git::Words words) const;
  Result<std::string> tree(const std::string& commit) const;
  Result<Files> fetch(const std::vector<RawChange>& changes, Side RawChange::* side) const;
  Result<std::string> merge(const Version& ancestor, const Version& ours,
                            const Version& theirs) const;

  git::Git git_;
  std::string prefix_;
  const Store& store_;
};

}  // namespace berth::daemon::checkpoints
