#include "rpc/peer.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>

#include "base/text.h"
#include "io/socket.h"
#include "io/system.h"

namespace berth::rpc {
namespace {

constexpr std::size_t kReadBytes = 64 * kKiB;
// How often a writer that the peer holds up looks at its patience.
constexpr int kWriteSliceMillis = 20;
constexpr std::size_t kMaxQuotedMethodBytes = 200;

Failure unanswered(std::string what, std::string message) {
  return fail(Error{ErrorKind::internal, std::move(message), std::move(what)});
}

enum class Readiness : std::uint8_t { ready, waiting, closed };

Readiness await(int fd, short events, int closed, int timeout_millis) {
  std::array<pollfd, 2> watched{{{fd, events, 0}, {closed, POLLIN, 0}}};
  while (::poll(watched.data(), watched.size(), timeout_millis) < 0) {
    if (errno != EINTR) return Readiness::closed;
  }
  // What can still be written is, so that a last reply is not lost.
  if (watched[0].revents != 0 && events == POLLOUT) return Readiness::ready;
  if (watched[1].revents != 0) return Readiness::closed;
  return watched[0].revents != 0 ? Readiness::ready : Readiness::waiting;
}

}  // namespace

Peer::Peer(int input, int output, Framing framing, Noise noise)
    : input_(input),
      output_(output),
      framing_(framing),
      noise_(noise),
      closed_(io::make_pipe().value()) {
  io::set_non_blocking(closed_.write.get());
}

void Peer::serve(const std::function<void(View message)>& on_message) {
  Framer framer(framing_);
  std::string bytes;
  for (bool is_open = true;
       is_open && await(input_, POLLIN, closed_.read.get(), -1) == Readiness::ready;) {
    bytes.clear();
    // One read only: on a blocking descriptor a second could wait.
    is_open = io::read_some(input_, bytes, kReadBytes).has_value();
    framer.append(bytes);
    if (!is_open) framer.finish();
    while (const auto frame = framer.next()) take(*frame, on_message);
  }
  const std::scoped_lock lock(mutex_);
  pending_.close();
  settled_.notify_all();
}

void Peer::take(const Frame& frame, const std::function<void(View message)>& on_message) {
  if (frame.oversized) {
    const std::string text = fmt::format("a frame is at most {} MiB", kMaxFrameBytes / kMiB);
    return complain(error_response(nullptr, {ErrorKind::too_large, text}));
  }
  auto message = parse_json(frame.text);
  if (!message) return complain(error_response(nullptr, message.error(), kParseError));
  switch (shape_of(*message)) {
    case Shape::request:
    case Shape::notification: on_message(*message); break;
    case Shape::response: {
      const std::string id = View(*message)["id"].string();
      const std::scoped_lock lock(mutex_);
      if (pending_.settle(std::string_view(id))) responses_[id] = std::move(*message);
      settled_.notify_all();
      break;
    }
    case Shape::malformed:
      // Answering an error that has no id could go back and forth for ever.
      if (View(*message).has("error")) break;
      complain(error_response(View(*message)["id"].json(),
                              {ErrorKind::invalid, "this is no JSON-RPC request; give it a method"},
                              kInvalidRequest));
      break;
  }
}

void Peer::complain(const Object& response) {
  if (noise_ == Noise::answer) send(response);
}

void Peer::close() { [[maybe_unused]] const auto written = ::write(closed_.write.get(), "", 1); }

void Peer::send(const Object& message) { write(message, {}, std::nullopt); }

void Peer::write(const Object& message, const std::stop_token& stop,
                 std::optional<Millis> deadline) {
  const auto gives_up = [&] {
    return stop.stop_requested() || (deadline && io::now().steady >= *deadline);
  };
  const auto flush = [&] {
    std::string_view rest = unsent_;
    while (!rest.empty()) {
      const Readiness state = await(output_, POLLOUT, closed_.read.get(), kWriteSliceMillis);
      if (state == Readiness::waiting && !gives_up()) continue;
      if (state != Readiness::ready) break;
      // No more than this is sure not to block.
      const ssize_t size =
          ::write(output_, rest.data(), std::min<std::size_t>(rest.size(), PIPE_BUF));
      if (size < 0 && errno != EINTR && errno != EAGAIN) break;
      if (size > 0) rest.remove_prefix(static_cast<std::size_t>(size));
    }
    unsent_ = std::string(rest);
    return unsent_.empty();
  };
  std::string whole = frame(framing_, print_json(message));
  std::unique_lock lock(writing_, std::defer_lock);
  while (!lock.try_lock_for(std::chrono::milliseconds(kWriteSliceMillis))) {
    if (gives_up()) return;
  }
  if (!flush()) return;
  unsent_ = std::move(whole);
  flush();
  unsent_.shrink_to_fit();
}

void Peer::notify(std::string_view method, Json params) {
  send(notification(method, std::move(params)));
}

void Peer::respond(const Json& id, Result<Json> result) {
  if (!result) return send(error_response(id, result.error()));
  send(response(id, *std::move(result)));
}

void Peer::refuse_method(View request) {
  if (!request.has("id")) return;
  const std::string text = fmt::format("there is no method \"{}\" here",
                                       headline(request["method"].text(), kMaxQuotedMethodBytes));
  send(error_response(request["id"].json(), {ErrorKind::unsupported, text}, kMethodNotFound));
}

Result<Json> Peer::call(std::string method, Json params, const Patience& patience) {
  std::unique_lock lock(mutex_);
  const auto added = pending_.add({method});
  if (!added) return unanswered("peer", added.error().message);
  const std::string& id = *added;
  lock.unlock();
  std::optional<Millis> deadline;
  if (patience.timeout) deadline = io::now().steady + *patience.timeout;
  write(request(Json(id), method, std::move(params)), patience.stop, deadline);

  lock.lock();
  const auto is_settled = [&] { return !pending_.open.contains(id); };
  if (deadline) {
    const std::chrono::milliseconds left(*deadline - io::now().steady);
    settled_.wait_for(lock, patience.stop, left, is_settled);
  } else {
    settled_.wait(lock, patience.stop, is_settled);
  }
  if (const auto node = responses_.extract(id)) {
    const View answer = node.mapped();
    if (!answer["error"]) return answer["result"].json();
    Error error = error_from(answer["error"], ErrorKind::agent);
    if (answer["error"]["code"].integer() == kMethodNotFound) error.what = "method";
    return fail(std::move(error));
  }
  if (!pending_.settle(std::string_view(id))) {
    return unanswered("peer", fmt::format("the connection ended before {} was answered", method));
  }
  lock.unlock();
  if (!patience.cancel_method.empty()) {
    write(notification(patience.cancel_method, Object{{"requestId", id}}), patience.stop, deadline);
  }
  if (patience.stop.stop_requested()) return unanswered("stop", method + " was stopped");
  return unanswered("timeout", method + " was not answered in time");
}

}  // namespace berth::rpc
