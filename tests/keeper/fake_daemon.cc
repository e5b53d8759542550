// Stands in for berthd in the keeper's tests: `berthd --state DIR ...`.
//
// It appends its pid and arguments to DIR/starts, with the size of its environment. Then it fails
// if DIR/broken exists, and otherwise holds the daemon's lock until the folder is removed.
#include <unistd.h>

#include <string>

#include "io/file.h"
#include "io/paths.h"
#include "io/process.h"

int main(int argc, char** argv) {
  namespace io = berth::io;
  if (argc < 3) return 2;
  const io::Paths paths{.state = argv[2]};
  const bool broken = io::exists(paths.state + "/broken");
  const auto lock = broken ? berth::Result<io::Fd>() : io::try_lock(paths.lock());

  std::string line = std::to_string(::getpid());
  for (int i = 1; i < argc; ++i) line.append(" ").append(argv[i]);
  line += " variables=" + std::to_string(io::current_environment().size()) + "\n";
  const auto starts = io::open_for_append(paths.state + "/starts");
  if (!starts || !io::write_all(starts->get(), line) || broken) return 1;

  while (lock && io::exists(paths.lock())) ::usleep(20'000);
  return 0;
}
