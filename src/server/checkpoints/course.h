// Where the HEAD of the session's repository has been, and so which commits are the session's own.
// It is kept in the store, since a reflog expires, and goes with its worktree.
#pragma once

#include <string>
#include <vector>

#include "base/codec.h"
#include "checkpoints/repository.h"

namespace berth::daemon::checkpoints {

BOOST_DESCRIBE_STRUCT(Repository, (), (top, prefix, common_dir, head, merge_head))

struct Course {
  Repository repository;         // As last seen.
  std::string start;             // HEAD at first.
  std::string seen;              // The newest entries of its reflog that have been read.
  std::vector<std::string> own;  // The commits that were made in this checkout since.
};
BOOST_DESCRIBE_STRUCT(Course, (), (repository, start, seen, own))

// As it is stored. Nothing before the first checkpoint.
std::optional<Course> stored_course(const Place& place);
// The stored one, carried on to where the repository is now. `was_idle` if no turn has run since.
Course course_to(const Place& place, const Repository& repository, bool was_idle);
Result<> store_course(const Place& place, const Course& course);

// From one commit to a later one. `from` is empty for the beginning.
struct Arrival {
  std::string from;
  std::string to;
};

// The stretches of other people's commits that HEAD has gained, oldest first.
Result<std::vector<Arrival>> arrivals_in(const git::Git& git, const Course& course);

}  // namespace berth::daemon::checkpoints
