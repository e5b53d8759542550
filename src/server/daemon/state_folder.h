// Keeps the daemon's files under their names. An open file outlives its name, so a daemon whose
// socket or journal was deleted, renamed or replaced would go on where nobody can reach it.
#pragma once

#include <optional>

#include "daemon/listener.h"
#include "io/disk.h"

namespace berth::daemon {

class StateFolder {
 public:
  // The lock, the socket and the journal are open.
  StateFolder(Context& context, Listener& listener);

  // For the start of each pass. It binds the socket again, and saves the journal to a new file or
  // else makes its commits fail. False if the lock is gone, as when the whole folder is deleted:
  // another daemon may start then, so this one has to end.
  bool mend();
  // When to try again what failed.
  std::optional<Millis> deadline() const { return retry_at_; }

 private:
  struct Ids {
    io::FileId lock;
    io::FileId socket;
    io::FileId journal;
    io::FileId log;  // The journal's.

    bool operator==(const Ids&) const = default;
  };

  Ids look() const;
  Result<> bind_again();
  Result<> save_journal();
  Result<> copy_journal();
  Result<> clear_the_way();

  Context& context_;
  Listener& listener_;
  Ids ours_;
  io::FileId saved_;  // The last copy of the journal, which may have failed to open.
  io::Fd changes_;
  std::optional<io::Watch> watch_;
  std::optional<Millis> retry_at_;
  bool is_refusing_ = false;  // The journal could not be saved.
};

}  // namespace berth::daemon
