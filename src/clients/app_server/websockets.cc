#include "app_server/websockets.h"

#include <fcntl.h>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <future>

namespace berth::bridges::app_server {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Unix = asio::local::stream_protocol;

constexpr std::size_t kChunkBytes = 64 * kKiB;

// Beast lets a read and a write overlap only if both are asynchronous, and on one thread.
class WebSocket final : public Channel {
 public:
  WebSocket(asio::thread_pool& loop, const io::Fd& socket, const std::stop_token& stop)
      : stream_(loop.get_executor()) {
    // An oversized message is refused as on every channel, and the connection goes on.
    stream_.read_message_max(0);
    stream_.auto_fragment(false);
    error_code fails_the_handshake;
    stream_.next_layer().assign(Unix(), ::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0),
                                fails_the_handshake);
    on_stop_.emplace(stop, [this] { close(); });
  }

  ~WebSocket() override {
    on_stop_.reset();
    close();
  }

  void serve(const OnFrame& on_frame) override {
    const auto accept = [&](const Done& done) {
      stream_.async_accept([done](error_code error) { done(error, 0); });
    };
    if (!run(accept)) return;
    std::string chunk(kChunkBytes, '\0');
    std::string message;
    bool is_oversized = false;
    bool is_whole = false;
    const auto read = [&](const Done& done) {
      stream_.async_read_some(asio::buffer(chunk), Done([&, done](error_code error, std::size_t n) {
                                is_whole = stream_.is_message_done();
                                done(error, n);
                              }));
    };
    while (const auto size = run(read)) {
      is_oversized = is_oversized || *size > kMaxFrameBytes - message.size();
      if (!is_oversized) message.append(chunk, 0, *size);
      if (!is_whole) continue;
      on_frame({is_oversized ? std::string_view() : message, is_oversized});
      is_oversized = false;
      std::string().swap(message);
    }
  }

  void send(const Object& message) override {
    const std::string text = print_json(message);
    const std::scoped_lock lock(writing_);
    run([&](const Done& done) { stream_.async_write(asio::buffer(text), done); });
  }

 private:
  using Done = std::function<void(error_code error, std::size_t bytes)>;

  // Starts an operation on the loop, and waits for its count of bytes. Nothing if it failed.
  std::optional<std::size_t> run(const std::function<void(const Done& done)>& start) {
    const auto result = std::make_shared<std::promise<std::optional<std::size_t>>>();
    auto ended = result->get_future();
    asio::post(stream_.get_executor(), [start, result] {
      start([result](error_code error, std::size_t bytes) {
        result->set_value(error ? std::nullopt : std::optional(bytes));
      });
    });
    return ended.get();
  }

  void close() {
    run([&](const Done& done) {
      error_code error;
      stream_.next_layer().close(error);
      done(error, 0);
    });
  }

  boost::beast::websocket::stream<asio::basic_stream_socket<Unix, asio::thread_pool::executor_type>,
                                  false>
      stream_;
  std::mutex writing_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace

struct WebSockets::Loop {
  asio::thread_pool thread{1};
};

WebSockets::WebSockets() : loop_(std::make_unique<Loop>()) {}
WebSockets::~WebSockets() = default;

std::unique_ptr<Channel> WebSockets::open(io::Fd socket, const std::stop_token& stop) {
  return std::make_unique<WebSocket>(loop_->thread, io::Fd(std::move(socket)), stop);
}

}  // namespace berth::bridges::app_server
