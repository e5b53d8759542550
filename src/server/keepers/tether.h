// The daemon's hold on one keeper. It connects, reconnects, and resends what the keeper has not
// confirmed. It reports the process gone only on the keeper's word, or once a sweep finds nothing.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "adapters/driver.h"
#include "keepers/daemon_side.h"
#include "keepers/keepers.h"
#include "reactor/context.h"
#include "reactor/stream.h"

namespace berth::daemon {

// An agent that leaves this much unread is ended.
inline constexpr std::size_t kMaxOutboxBytes = 4 * kMaxFrameBytes;
inline constexpr std::size_t kMaxOutboxWrites = 10'000;

class Tether {
 public:
  struct News {
    std::string output;
    std::optional<core::Gone> gone;  // After the output.
  };

  // Output comes from `offset` on. `on_ready` asks for a `poll`.
  Tether(Reactor& reactor, std::string name, std::uint64_t offset, io::Callback on_ready);

  const std::string& name() const { return name_; }

  // Starts the keeper. Without this, it looks for one that an earlier daemon started.
  void launch(const keeper::Agent& agent);

  // For a process that a client runs with the marker, and no keeper. It is swept once `lender`, the
  // client's own process, has ended.
  void follow(io::Fd lender);

  News poll();
  // When to poll without being asked.
  std::optional<Millis> deadline() const { return retry_at_; }
  // Whether all that the keeper held has been polled.
  bool caught_up() const { return caught_up_; }

  // These take effect at `flush`.
  void write(adapters::Write write);
  // With `expects_more` it may wait for that, which saves the keeper a wakeup for each chunk.
  void acknowledge(std::uint64_t offset, bool expects_more);
  void end_tree();
  void flush();

  std::uint64_t written() const { return written_; }
  bool is_outbox_full() const;

  // Gives up on the keeper, and kills all that carries its marker.
  void sweep();
  // The process's end is stored, so the keeper may go.
  void release();

 private:
  struct Connection {
    Connection(Reactor& reactor, io::Fd socket, std::uint64_t offset, io::Callback on_ready)
        : stream(reactor.loop, std::move(socket), std::move(on_ready)), side(offset) {}

    io::Stream stream;
    keeper::DaemonSide side;
    std::size_t repeated_bytes = 0;  // Of output that an earlier connection brought.
    std::size_t sent_writes = 0;     // From the front of the outbox.
    std::size_t sent_bytes = 0;
    std::uint64_t acknowledged = 0;
    bool told_to_end = false;
  };

  void connect();
  void receive(Connection& connection, News& news);
  void retry_later();

  Reactor& reactor_;
  std::string name_;
  io::Callback on_ready_;
  std::optional<Connection> connection_;
  io::Fd lender_;
  std::optional<io::Watch> lender_watch_;
  std::optional<Millis> retry_at_;
  Millis backoff_ = 0;

  std::uint64_t received_;
  std::uint64_t stored_;
  std::deque<adapters::Write> outbox_;
  std::size_t outbox_bytes_ = 0;
  std::uint64_t written_ = 0;

  bool was_reached_ = false;
  bool caught_up_ = false;
  bool ending_ = false;
  std::optional<core::Gone> sweeping_;  // What to report when the sweep is done.
};

}  // namespace berth::daemon
