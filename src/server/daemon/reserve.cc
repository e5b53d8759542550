#include "daemon/reserve.h"

#include <algorithm>

#include "io/disk.h"

namespace berth::daemon {

void Reserve::make_room(std::uint64_t bytes) {
  const std::uint64_t free = io::free_bytes(folder_).value_or(bytes);
  if (free >= bytes) return;
  const std::uint64_t held = io::size_of(path_);
  static_cast<void>(io::occupy(path_, held - std::min(held, bytes - free)));
  is_whole_ = false;
}

void Reserve::refill() {
  if (is_whole_) return;
  const std::uint64_t held = io::size_of(path_);
  if (held < kReserveBytes) {
    if (io::free_bytes(folder_).value_or(0) + held < kReserveBytes + kRoomToDelete) return;
    // After a failure, the next try is when room has been made again.
    static_cast<void>(io::occupy(path_, kReserveBytes));
  }
  is_whole_ = true;
}

}  // namespace berth::daemon
