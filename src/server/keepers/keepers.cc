#include "keepers/keepers.h"

#include "io/disk.h"
#include "io/file.h"
#include "io/socket.h"
#include "keeper/folder.h"
#include "keeper/tree.h"

namespace berth::keeper {

Result<> launch(const io::Paths& paths, const std::string& name, const Agent& agent) {
  const Folder folder(paths, name);
  BERTH_TRY(io::make_folder(folder.path()));
  const auto lock = io::try_lock(folder.lock());
  if (!lock && lock.error().kind == ErrorKind::busy) {
    return fail(ErrorKind::conflict, "the keeper " + name + " is already running");
  }
  Result<> started = lock ? start_keeper(paths, name, agent, *lock) : fail(lock.error());
  if (lock && !started) folder.remove();
  return started;
}

Result<io::Fd> connect(const io::Paths& paths, const std::string& name) {
  const Folder folder(paths, name);
  auto socket = io::connect_to(folder.socket());
  if (socket) return socket;
  if (io::is_locked(folder.lock())) return fail(ErrorKind::busy, socket.error().message);
  return not_found(io::size_of(folder.lock()) > 0 ? "keeper" : kUnstarted,
                   "the keeper " + name + " is gone");
}

bool sweep(const io::Paths& paths, const std::string& name) {
  const Folder folder(paths, name);
  if (Tree(paths.state, name).kill_marked() || io::is_locked(folder.lock())) return false;
  folder.remove();
  return true;
}

std::int64_t clock() { return io::process_clock(); }

bool has_work(const io::Paths& paths, const std::string& name, std::int64_t since,
              bool orphans_only) {
  return Tree(paths.state, name).has_work(since, orphans_only);
}

std::vector<std::string> list(const io::Paths& paths) { return io::list_folder(paths.keepers()); }

}  // namespace berth::keeper
