#include "daemon/listener.h"

#include <fmt/format.h>

#include "io/file.h"
#include "io/service.h"
#include "io/socket.h"
#include "io/system.h"
#include "records/files.h"

namespace berth::daemon {

Result<io::Fd> bind_socket(const io::Paths& paths) {
  const std::string path = paths.socket();
  if (io::is_folder(path)) {
    const std::string aside = fmt::format("{}.found-{}", path, io::now().wall);
    BERTH_TRY(records::move_file(path, aside));
    io::append_to_log(paths.log(), fmt::format("moved {} to {}", path, aside));
  }
  return io::listen_at(path);
}

Listener::Listener(Context& context, io::Callback on_ready)
    : context_(context),
      on_ready_(std::move(on_ready)),
      spares_(io::spare_descriptors(kSpareDescriptors)) {}

void Listener::listen_on(io::Fd socket) {
  watch_.reset();
  socket_ = std::move(socket);
  watch_.emplace(context_.loop, socket_.get(), on_ready_);
}

Result<io::Fd> Listener::accept() {
  auto socket = io::accept_from(socket_.get());
  if (socket || socket.error().what != "descriptors") return socket;
  spares_.clear();
  context_.lack_of_descriptors = "the daemon " + socket.error().message;
  context_.log(socket.error().message);
  return io::accept_from(socket_.get());
}

void Listener::await_client() {
  if (watch_) watch_->await_readable();
}

void Listener::recover() {
  if (!is_short()) return;
  spares_ = io::spare_descriptors(kSpareDescriptors);
  if (!spares_.empty()) context_.lack_of_descriptors.clear();
}

}  // namespace berth::daemon
