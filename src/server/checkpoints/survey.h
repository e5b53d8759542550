// A walk of a session's folder: what a checkpoint of it would hold, with no file's content read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "checkpoints/files.h"
#include "checkpoints/repository.h"

namespace berth::daemon::checkpoints {

struct Entry {
  std::string path;
  Kind kind = Kind::file;
  std::uint32_t mode = 0;
  // While it is the same, so is the content. Zero promises nothing.
  std::uint64_t stamp = 0;
  std::uint64_t size = 0;
};

// In the order of `comes_before`.
using Entries = std::vector<Entry>;

// A folder is followed at once by all that is in it.
bool comes_before(std::string_view one, std::string_view other);

struct Survey {
  Entries entries;
  Repository repository;
};

// `folder` is the place's, with links resolved. A folder that was too large in `earlier`, and is
// slow to walk, is not walked again until its own names or the ignore rules change.
Result<Survey> survey(const Place& place, const std::string& folder, const Entries& earlier);

}  // namespace berth::daemon::checkpoints
