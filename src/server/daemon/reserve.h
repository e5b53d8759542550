// Disk space that is set aside in the state folder, so that a full disk still lets the daemon
// start, stop a turn and delete a session. It is given up in portions, since whatever else waits
// for space takes the rest of each.
#pragma once

#include <cstdint>
#include <string>

#include "base/limits.h"
#include "io/paths.h"

namespace berth::daemon {

inline constexpr std::uint64_t kReserveBytes = 16 * kMiB;
inline constexpr std::uint64_t kRoomToStop = 2 * kMiB;
// Erasing overwrites, and so fills the journal's log.
inline constexpr std::uint64_t kRoomToDelete = 8 * kMiB;

class Reserve {
 public:
  explicit Reserve(const io::Paths& paths) : folder_(paths.state), path_(folder_ + "/reserve") {}

  // Gives up what it takes for so much to be free.
  void make_room(std::uint64_t bytes);
  // Takes back what is missing, if that leaves room to spare.
  void refill();

 private:
  std::string folder_;
  std::string path_;
  bool is_whole_ = false;
};

}  // namespace berth::daemon
