#include "app_server/server.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "app_server/methods.h"
#include "app_server/websockets.h"
#include "base/text.h"
#include "io/socket.h"
#include "rpc/message.h"

namespace berth::bridges::app_server {
namespace {

// Clients read the first version as Codex's, so it is that of the protocol.
constexpr std::string_view kUserAgent = "berth/0.177.3 (berth " BERTH_VERSION ")";
// For the calls of a client that has left, and again for deleting its ephemeral threads.
constexpr auto kGrace = std::chrono::seconds(10);

class Connection {
 public:
  Connection(const Settings& settings, client::Client& daemon, Channel& channel)
      : channel_(channel), client_{settings, daemon, channel_}, methods_(client_) {}

  void serve();

 private:
  void take(const rpc::Frame& frame);
  void take_request(Json request);
  void initialize(View request);
  void refuse(const Json& id, const Error& error, int code);

  Channel& channel_;
  Client client_;
  Methods methods_;
  bool is_initialized_ = false;
  client::Workers workers_;
};

void Connection::serve() {
  channel_.serve(std::bind_front(&Connection::take, this));
  workers_.wait_for(kGrace);
  workers_.stop();
  std::stop_source patience;
  const auto closed = std::async(std::launch::async, [&] { methods_.close(patience.get_token()); });
  if (closed.wait_for(kGrace) == std::future_status::timeout) patience.request_stop();
}

void Connection::refuse(const Json& id, const Error& error, int code) {
  channel_.send(rpc::error_response(id, error, code));
}

void Connection::take(const rpc::Frame& frame) {
  if (frame.oversized) {
    const std::string text = fmt::format("a frame is at most {} MiB", kMaxFrameBytes / kMiB);
    return refuse(nullptr, {ErrorKind::too_large, text}, rpc::kRefused);
  }
  auto message = parse_json(frame.text);
  if (!message) return refuse(nullptr, message.error(), rpc::kParseError);
  const View view = *message;
  switch (rpc::shape_of(view)) {
    case rpc::Shape::request: return take_request(std::move(*message));
    case rpc::Shape::notification: return;
    case rpc::Shape::response: {
      const Result<> begun = workers_.run_in_order(
          "ask " + view["id"].string(),
          [this, response = *message](const std::stop_token& stop) {
            methods_.settle(response, stop);
          },
          client::Urgency::urgent);
      if (!begun) client_.notify("warning", {{"message", begun.error().message}});
      return;
    }
    case rpc::Shape::malformed:
      // Answering an error could go back and forth for ever.
      if (view.has("error")) return;
      return refuse(view["id"].json().is_structured() ? Json() : view["id"].json(),
                    {ErrorKind::invalid, "this is no JSON-RPC request; give it a method"},
                    rpc::kInvalidRequest);
  }
}

void Connection::take_request(Json request) {
  const Json id = View(request)["id"].json();
  const std::string method = View(request)["method"].string();
  const View params = View(request)["params"];
  if (method == "initialize") return initialize(request);
  if (!is_initialized_) {
    return refuse(id, {ErrorKind::invalid, "Not initialized: call initialize first"},
                  rpc::kInvalidRequest);
  }
  if (!methods_.has(method)) {
    const std::string text =
        fmt::format("berth does not serve \"{}\"", headline(method, kMaxQuotedBytes));
    return refuse(id, {ErrorKind::unsupported, text}, rpc::kMethodNotFound);
  }
  if (params && !params.is_object()) {
    return refuse(id, {ErrorKind::invalid, "params must be an object"}, rpc::kInvalidParams);
  }
  std::string lane;
  if (method.starts_with("turn/") || is_one_of(method, {"thread/resume", "thread/unsubscribe"})) {
    lane = "thread " + params["threadId"].string();
  }
  if (method == "approval/resolve") lane = "ask " + params["requestId"].string();
  const bool is_urgent = is_one_of(method, {"turn/interrupt", "approval/resolve"});
  const Result<> begun = workers_.run_in_order(
      lane,
      [this, id, method, request = std::move(request)](const std::stop_token& stop) {
        methods_.serve(method, {id, View(request)["params"], stop});
      },
      is_urgent ? client::Urgency::urgent : client::Urgency::usual);
  if (!begun) client_.respond(id, fail(begun.error()));
}

void Connection::initialize(View request) {
  if (std::exchange(is_initialized_, true)) {
    return refuse(request["id"].json(), {ErrorKind::invalid, "Already initialized"},
                  rpc::kInvalidRequest);
  }
  const View params = request["params"];
  client_.is_codex_ui = params["clientInfo"]["name"].text() == "codex-tui";
  for (const View method : params["capabilities"]["optOutNotificationMethods"].items()) {
    client_.opted_out.insert(method.string());
  }
  client_.respond(request["id"].json(), Object{{"userAgent", kUserAgent},
                                               {"codexHome", client_.settings.paths.state},
                                               {"platformFamily", "unix"},
                                               {"platformOs", "linux"}});
}

}  // namespace

void serve_stdio(const Settings& settings, int stop) {
  client::Client daemon(settings.paths);
  Lines lines(STDIN_FILENO, STDOUT_FILENO, stop);
  Connection(settings, daemon, lines).serve();
}

Result<> serve_socket(const Settings& settings, int listener, int stop) {
  // The clients have a stop of their own, since a failure to accept ends them too.
  auto closing = io::make_pipe();
  BERTH_TRY(closing);
  client::Client daemon(settings.paths);
  WebSockets websockets;
  client::Workers clients;
  const io::Fd close_first = std::move(closing->write);
  std::array<pollfd, 2> watched{{{listener, POLLIN, 0}, {stop, POLLIN, 0}}};
  while (watched[1].revents == 0) {
    if (::poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) {
      return io::errno_failure("wait for clients");
    }
    auto accepted = io::accept_from(listener);
    BERTH_TRY(accepted);
    if (!*accepted) continue;
    const auto socket = std::make_shared<io::Fd>(std::move(*accepted));
    // One client too many is hung up on.
    std::ignore = clients.run([&, socket](const std::stop_token& stopping) {
      io::Fd own = std::move(*socket);
      const int ending = closing->read.get();
      const std::unique_ptr<Channel> channel =
          opens_with_get(own.get(), ending) ? websockets.open(std::move(own), stopping)
                                            : std::make_unique<Lines>(own.get(), own.get(), ending);
      Connection(settings, daemon, *channel).serve();
    });
  }
  return {};
}

Result<io::Fd> listen(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) == 0 && (!S_ISSOCK(status.st_mode) || io::connect_to(path))) {
    return fail(ErrorKind::conflict, path + " is in use; choose another path");
  }
  return io::listen_at(path);
}

}  // namespace berth::bridges::app_server
