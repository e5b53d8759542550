// One end of a JSON-RPC connection, for programs that have threads and may block.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/time.h"
#include "io/fd.h"
#include "rpc/framer.h"
#include "rpc/message.h"
#include "rpc/pending.h"

namespace berth::rpc {

// How long a call may take, the writing of its request included.
struct Patience {
  std::stop_token stop;
  std::optional<Millis> timeout;
  // The notification, with `requestId`, that tells the peer of a call that was given up.
  std::string_view cancel_method;
};

// What to do about a frame that is no JSON-RPC. A server that logs to its output, and logs that it
// cannot read our complaint, would never be done.
enum class Noise : std::uint8_t { answer, ignore };

// One thread serves, and any may send. The process must ignore SIGPIPE.
class Peer {
 public:
  // The descriptors, which may be one socket, must outlive it.
  Peer(int input, int output, Framing framing = Framing::lines, Noise noise = Noise::answer);

  // Gives each request and notification to `on_message`, until the peer's end or `close`.
  // On return every open call has failed, and later ones fail at once.
  void serve(const std::function<void(View message)>& on_message);

  // Makes `serve` return, and ends a write that the peer does not take.
  void close();

  // These block while the peer does not read. What a peer that is gone misses is dropped.
  void send(const Object& message);
  void notify(std::string_view method, Json params);
  void respond(const Json& id, Result<Json> result);
  void refuse_method(View request);

  // Waits for the response, so not on the serving thread. The error's `what` is "timeout", "stop"
  // or "peer" where no response came, and "method" where the peer has no such method.
  Result<Json> call(std::string method, Json params, const Patience& patience = {});

 private:
  void take(const Frame& frame, const std::function<void(View message)>& on_message);
  void complain(const Object& response);
  void write(const Object& message, const std::stop_token& stop, std::optional<Millis> deadline);

  int input_;
  int output_;
  Framing framing_;
  Noise noise_;
  io::Pipe closed_;  // Readable from `close` on.
  std::timed_mutex writing_;
  std::string unsent_;  // The rest of the one frame whose writer gave up. It goes before the next.

  std::mutex mutex_;
  std::condition_variable_any settled_;
  Pending pending_;
  std::map<std::string, Json> responses_;  // That their callers have yet to take.
};

}  // namespace berth::rpc
