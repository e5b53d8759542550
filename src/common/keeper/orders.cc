#include "keeper/orders.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/file.h"
#include "io/socket.h"
#include "io/system.h"
#include "keeper/folder.h"
#include "keeper/wire.h"

namespace berth::keeper {
namespace {

using wire::Type;

// The keeper's descriptors, after the standard three.
constexpr int kLockFd = 3;
constexpr int kListenerFd = 4;
constexpr int kOrdersFd = 5;

// Well above what execve accepts.
constexpr std::size_t kMaxOrdersBytes = 16 * kMiB;

Result<io::Fd> write_orders(const io::Paths& paths, const Agent& agent) {
  std::string orders;
  for (const std::string& argument : agent.argv) wire::append(orders, Type::argument, {}, argument);
  for (const auto& [name, value] : agent.environment) {
    wire::append(orders, Type::variable, {}, std::string(name).append("=").append(value));
  }
  for (const auto& [name, value] : agent.traits)
    wire::append(orders, Type::trait, {static_cast<std::uint64_t>(value)}, name);
  wire::append(orders, Type::cwd, {}, agent.cwd);
  wire::append(orders, Type::config, {}, paths.config);
  if (orders.size() > kMaxOrdersBytes) {
    return fail(ErrorKind::too_large, "the agent's command and environment exceed " +
                                          std::to_string(kMaxOrdersBytes / kMiB) + " MiB");
  }
  io::Fd file(::memfd_create("berth-orders", MFD_CLOEXEC));
  if (!file) return io::errno_failure("make a file in memory for the keeper");
  BERTH_TRY(io::write_all(file.get(), orders));
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

void take_order(const wire::Message& order, Inheritance& into) {
  const std::string_view text = order.bytes;
  switch (order.type) {
    case Type::argument: into.agent.argv.emplace_back(text); break;
    case Type::variable:
      into.agent.environment.emplace(text.substr(0, text.find('=')),
                                     text.substr(text.find('=') + 1));
      break;
    case Type::trait: into.agent.traits.emplace(text, order.numbers[0]); break;
    case Type::cwd: into.agent.cwd = text; break;
    case Type::config: into.paths.config = text; break;
    default: break;
  }
}

}  // namespace

Result<> start_keeper(const io::Paths& paths, const std::string& name, const Agent& agent,
                      const io::Fd& lock) {
  const auto listener = io::listen_at(Folder(paths, name).socket());
  BERTH_TRY(listener);
  const auto orders = write_orders(paths, agent);
  BERTH_TRY(orders);
  BERTH_TRY(io::spawn({
      .argv = {io::sibling_program("berth-keeper"), "--state", paths.state, name},
      .environment = {{kMarker, name}},
      .fds = {-1, -1, -1, lock.get(), listener->get(), orders->get()},
      .new_session = true,
      .detached = true,
  }));
  return {};
}

Result<Inheritance> inherit(const std::string& state, const std::string& name) {
  if (::fcntl(kOrdersFd, F_GET_SEALS) < 0) {
    return fail(ErrorKind::invalid, "only berthd starts this program; run berth instead");
  }
  Inheritance inheritance{.paths = {.state = state},
                          .name = name,
                          .lock = io::Fd(kLockFd),
                          .listener = io::Fd(kListenerFd)};
  const io::Fd file(kOrdersFd);
  std::string orders;
  io::read_some(file.get(), orders, kMaxOrdersBytes);
  wire::Decoder decoder;
  decoder.append(orders);
  while (const auto order = decoder.next().value_or(std::nullopt)) take_order(*order, inheritance);
  return inheritance;
}

}  // namespace berth::keeper
