// One client's connection: its requests in order, its replies, and its subscriptions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/json.h"
#include "io/socket.h"
#include "keeper/tree.h"
#include "reactor/context.h"
#include "reactor/stream.h"
#include "rpc/framer.h"

namespace berth::daemon {

inline constexpr std::size_t kMaxSubscriptions = 4096;
// Events are read from the journal only while less than this waits to be sent.
inline constexpr std::size_t kMaxUnsentEventBytes = 256 * kKiB;
// Requests are read only while less than this waits to be sent.
inline constexpr std::size_t kMaxUnsentBytes = kMaxFrameBytes;
// Past this, a client may only read and make urgent calls. Once it is owed as many replies again,
// which are to urgent calls and so come soon, its requests wait.
inline constexpr std::size_t kMaxOwedReplies = 4096;
// Past this for all clients together, requests are read only when events would be.
inline constexpr std::size_t kMaxUnsentBytesInAll = 4 * kMaxFrameBytes;
// Past this for all clients together, large events included, the one that has read nothing for
// longest is hung up on. It can go on from its cursor.
inline constexpr std::size_t kMaxHeldBytesInAll = 6 * kMaxFrameBytes;
// Past this, the client that has been silent for longest loses its unfinished frame.
inline constexpr std::size_t kMaxUnfinishedBytesInAll = 4 * kMaxFrameBytes;
// A frame this small does not count, since it may be a Stop that arrives in pieces.
inline constexpr std::size_t kMaxUncountedBytes = 16 * kKiB;

struct Request {
  std::optional<Json> id;  // None for a notification.
  std::string method;
  Object params;
};

// No types stands for all.
bool is_among(const std::vector<std::string>& types, std::string_view type);

// The JSON of an event, or of a notice in place of one that is damaged.
void append_event(std::string& out, const journal::EventRow& event);

class Client {
 public:
  Client(Context& context, io::Fd socket);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Whether the next pass has work here.
  bool is_ready() const { return ready_; }

  int pid() const { return io::peer_of(stream_.socket()); }
  // As it was when this was first asked.
  const keeper::Tree::Descent& descent();

  // A guest came when the daemon was full. It may only read and make urgent calls.
  void set_guest(bool is_guest) { is_guest_ = is_guest; }
  bool is_owed_a_reply() const { return owed_ > 0; }
  // busy unless it may make a call that is not urgent.
  Result<> check_load() const;

  // The oldest request that has not been taken. What is not a request is answered on the way.
  const Request* peek();
  // Every request that is taken must get a `reply`.
  Request take();
  // No further request is taken until then.
  void await_reply_to(const std::optional<Json>& id) { awaited_.emplace(id); }
  // `result` is JSON text.
  void reply(const std::optional<Json>& id, const Result<std::string>& result, int code = 0);

  // `number` 0 is every session. Returns the subscription's id.
  Result<std::int64_t> subscribe(std::int64_t number, std::int64_t after, std::string client,
                                 std::vector<std::string> types);
  Result<> unsubscribe(std::int64_t id);
  // `after` is the head before them.
  void notice_events_of(const std::set<std::int64_t>& numbers, std::int64_t after);
  // Since when it has read nothing of what waits for it.
  std::optional<Millis> stalled_since() const { return stalled_since_; }

  // Ends this client's part in a pass. False once the connection is over.
  bool flush();

 private:
  struct Subscription {
    std::int64_t number = 0;
    std::int64_t cursor = 0;
    Presence::Mark presence;
    std::vector<std::string> types;
    bool behind = true;
  };

  void parse(const rpc::Frame& frame);
  void send_error(Json id, const Error& error, int code);
  void count_unfinished(std::size_t bytes);
  void skip_unfinished();
  // It also counts what is unsent.
  bool is_backed_up();
  Result<> publish();
  Result<> publish_to(std::int64_t id, Subscription& subscription);
  void send_large(const std::string& head, std::shared_ptr<const std::string> event);

  Context& context_;
  io::Stream stream_;
  rpc::Framer framer_;
  std::optional<Request> next_;
  std::optional<std::optional<Json>> awaited_;
  std::size_t owed_ = 0;
  // This client's parts of the context's `held`.
  std::size_t counted_unfinished_ = 0;
  std::size_t counted_unsent_ = 0;
  std::map<std::int64_t, Subscription> subscriptions_;
  std::int64_t last_subscription_ = 0;
  std::int64_t last_served_ = 0;

  std::optional<Millis> stalled_since_;
  bool is_guest_ = false;
  std::optional<keeper::Tree::Descent> descent_;
  bool ready_ = true;
  bool has_read_ = false;  // In this pass.
  bool finished_ = false;  // It will send no more.
  bool drained_ = false;   // The framer has no whole frame left.
};

}  // namespace berth::daemon
