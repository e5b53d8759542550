#include "daemon/state_folder.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "io/file.h"
#include "io/service.h"
#include "io/system.h"

namespace berth::daemon {
namespace {

// Lets an `rm` of several files finish, which may be of the whole folder.
constexpr std::chrono::milliseconds kSettleTime(200);
constexpr Millis kMendAgainAfter = 2000;

}  // namespace

StateFolder::StateFolder(Context& context, Listener& listener)
    : context_(context),
      listener_(listener),
      ours_(look()),
      changes_(io::watch_names_in(context.paths.state)) {
  if (!changes_) return;
  watch_.emplace(context.loop, changes_.get(), [this] {
    std::string ignored;
    io::read_some(changes_.get(), ignored, 64 * kKiB);
    if (watch_) watch_->await_readable();
  });
  watch_->await_readable();
}

StateFolder::Ids StateFolder::look() const {
  const io::Paths& paths = context_.paths;
  return {io::id_of(paths.lock()), io::id_of(paths.socket()), io::id_of(paths.journal()),
          io::id_of(paths.journal() + "-wal")};
}

bool StateFolder::mend() {
  Ids found = look();
  if (found.lock != ours_.lock) return false;
  const auto has_journal = [&] { return found.journal == ours_.journal && found.log == ours_.log; };
  if (retry_at_ && *retry_at_ > context_.now.steady && (has_journal() || is_refusing_)) return true;
  retry_at_.reset();
  if (found == ours_ && !is_refusing_) return true;
  std::this_thread::sleep_for(kSettleTime);
  found = look();
  if (found.lock != ours_.lock) return false;

  const Result<> saved = has_journal() && !is_refusing_ ? Result<>() : save_journal();
  is_refusing_ = !saved;
  if (!saved) {
    const std::string message = fmt::format(
        "the journal {} was deleted or replaced, and only the running daemon has it: {}",
        context_.paths.journal(), saved.error().message);
    context_.log(message);
    context_.journal.refuse_writes({ErrorKind::not_stored, message});
  }
  const Result<> bound = found.socket == ours_.socket ? Result<>() : bind_again();
  if (!bound) context_.log(bound.error().message);
  context_.now = io::now();
  if (!saved || !bound) retry_at_ = context_.now.steady + kMendAgainAfter;
  return true;
}

Result<> StateFolder::bind_again() {
  auto socket = bind_socket(context_.paths);
  BERTH_TRY(socket);
  listener_.listen_on(std::move(*socket));
  listener_.await_client();
  ours_.socket = look().socket;
  context_.log("the socket was deleted or replaced, and is bound again");
  return {};
}

// It holds the loop for as long as the copy takes, since nothing can be stored until then.
Result<> StateFolder::save_journal() {
  BERTH_TRY(copy_journal());
  auto reopened = journal::Journal::open(context_.paths.journal(), context_.journal.id(), 0);
  BERTH_TRY(reopened);
  context_.journal = std::move(*reopened);
  const Ids found = look();
  ours_.journal = found.journal;
  ours_.log = found.log;
  context_.log("the journal was deleted or replaced, and is saved again");
  return {};
}

Result<> StateFolder::copy_journal() {
  const std::string path = context_.paths.journal();
  const std::string draft = path + ".saved";
  io::remove_file(draft);
  const auto file = io::open_for_append(draft);
  BERTH_TRY(file);
  const Result<> saved =
      context_.journal.copy_pages_to(draft).and_then([&] { return clear_the_way(); }).and_then([&] {
        return io::publish(*file, draft, path);
      });
  if (!saved) io::remove_file(draft);
  BERTH_TRY(saved);
  saved_ = io::id_of(path);
  return {};
}

// A journal that somebody put in the place of ours is kept, under another name.
Result<> StateFolder::clear_the_way() {
  const std::string path = context_.paths.journal();
  const std::string aside = fmt::format("{}.found-{}", path, context_.now.wall);
  const Ids found = look();
  const auto move_aside = [&](const std::string& suffix) {
    context_.log(fmt::format("moved {0}{2} to {1}{2}", path, aside, suffix));
    return io::open_for_append(path + suffix).and_then([&](const io::Fd& file) {
      return io::publish(file, path + suffix, aside + suffix);
    });
  };
  if (found.journal != io::FileId{} && found.journal != ours_.journal && found.journal != saved_) {
    BERTH_TRY(move_aside(""));
    if (found.log != io::FileId{} && found.log != ours_.log) BERTH_TRY(move_aside("-wal"));
  }
  io::remove_file(path + "-wal");
  io::remove_file(path + "-shm");
  return {};
}

}  // namespace berth::daemon
