#include "connection/connection.h"

#include <fmt/format.h>
#include <poll.h>

#include "io/socket.h"
#include "rpc/message.h"

namespace berth::client {
namespace {

constexpr std::size_t kReadBytes = 256 * kKiB;

Error hung_up() { return {ErrorKind::internal, "the daemon closed the connection"}; }

}  // namespace

Result<Json> Connection::call(std::string_view method, const Object& params, const Until& until) {
  const auto request = pending_.send({.method = std::string(method)}, params);
  BERTH_TRY(request);
  const std::string frame = print_json(*request) + "\n";
  if (frame.size() > kMaxFrameBytes) {
    pending_.settle(Json(Object{{"id", request->at("id")}}));
    return fail(ErrorKind::too_large,
                fmt::format("the request is over {} MiB; put long text in a file and name that",
                            kMaxFrameBytes / kMiB));
  }
  auto response = send(frame, until).and_then([&] { return await_response(until); });
  if (!response) return close(response.error());
  if (const View error = View(*response)["error"]) {
    Error failure = rpc::error_from(error, ErrorKind::internal);
    if (error["code"].integer() == rpc::kMethodNotFound)
      failure.message = fmt::format(
          "the daemon has no method {}; if it is older than this program, run: berth daemon "
          "restart",
          method);
    return fail(std::move(failure));
  }
  return std::move(response->as_object()["result"]);
}

Result<Json> Connection::await_response(const Until& until) {
  while (true) {
    auto message = receive(until);
    BERTH_TRY(message);
    if (rpc::shape_of(*message) != rpc::Shape::response) continue;
    // A request that the daemon could not even read is refused without an id.
    if (!View(*message)["id"]) message->as_object()["id"] = pending_.open.begin()->first;
    if (pending_.settle(*message)) return message;
  }
}

Result<Json> Connection::receive(const Until& until) {
  while (!closed()) {
    if (const auto frame = framer_.next()) {
      auto message = parse_json(frame->text);
      if (message) return message;
      return close({ErrorKind::internal, "the daemon sent a frame that cannot be read"});
    }
    BERTH_TRY(wait_for(socket(), POLLIN, until));
    std::string bytes;
    if (!io::read_some(socket(), bytes, kReadBytes)) break;
    framer_.append(bytes);
  }
  return close(hung_up());
}

Result<> Connection::send(std::string_view bytes, const Until& until) {
  while (const auto sent = io::send_some(socket(), bytes)) {
    bytes.remove_prefix(*sent);
    if (bytes.empty()) return {};
    BERTH_TRY(wait_for(socket(), POLLOUT, until));
  }
  return fail(hung_up());
}

Failure Connection::close(Error why) {
  pending_.close();
  socket_ = io::Fd();
  return fail(std::move(why));
}

}  // namespace berth::client
