#include "keepers/tether.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "io/identity.h"

namespace berth::daemon {
namespace {

constexpr Millis kFirstBackoff = 5;
constexpr Millis kMaxBackoff = 1000;
constexpr std::size_t kMaxUnacknowledgedBytes = 4 * kKiB;

}  // namespace

Tether::Tether(Reactor& reactor, std::string name, std::uint64_t offset, io::Callback on_ready)
    : reactor_(reactor),
      name_(std::move(name)),
      on_ready_(std::move(on_ready)),
      retry_at_(reactor.now.steady),
      received_(offset),
      stored_(offset) {}

void Tether::launch(const keeper::Agent& agent) {
  was_reached_ = true;
  if (const Result<> launched = keeper::launch(reactor_.paths, name_, agent); !launched) {
    sweeping_ = core::Gone{.stderr = launched.error().message};
  }
}

void Tether::follow(io::Fd lender) {
  lender_ = std::move(lender);
  if (!lender_) return sweep();
  lender_watch_.emplace(reactor_.loop, lender_.get(), on_ready_);
  lender_watch_->await_readable();
  retry_at_.reset();
  caught_up_ = true;
}

Tether::News Tether::poll() {
  News news;
  if (lender_ && !sweeping_) {
    if (!io::has_ended(lender_)) return news;
    sweep();
  }
  if (retry_at_ && *retry_at_ > reactor_.now.steady) return news;
  if (!connection_ && !sweeping_) connect();
  if (connection_) {
    receive(*connection_, news);
  } else if (sweeping_ && keeper::sweep(reactor_.paths, name_)) {
    news.gone = sweeping_;
  } else {
    retry_later();
  }
  return news;
}

void Tether::connect() {
  auto socket = keeper::connect(reactor_.paths, name_);
  if (socket) {
    // The keeper forgets all before the offset that it is asked for, so that must be stored.
    connection_.emplace(reactor_, std::move(*socket), stored_, on_ready_);
    connection_->repeated_bytes = received_ - stored_;
    was_reached_ = true;
    retry_at_.reset();
  } else if (socket.error().kind == ErrorKind::not_found) {
    reactor_.log(fmt::format("keeper {} is gone", name_));
    sweeping_ = core::Gone{.lost = true,
                           .unstarted = !was_reached_,
                           .outlasted = !was_reached_ && socket.error().what != keeper::kUnstarted};
    backoff_ = 0;
  }
}

void Tether::receive(Connection& connection, News& news) {
  const auto bytes = connection.stream.read();
  if (!bytes) {
    connection_.reset();
    retry_later();
    return;
  }
  const Result<> understood = connection.side.receive(*bytes, news.output);
  const std::size_t repeated = std::min(connection.repeated_bytes, news.output.size());
  connection.repeated_bytes -= repeated;
  news.output.erase(0, repeated);
  received_ += news.output.size();
  if (!understood) {
    reactor_.log(fmt::format("keeper {}: {}", name_, understood.error().message));
    sweep();
    return;
  }
  caught_up_ = connection.side.caught_up();
  written_ = std::max(written_, connection.side.written());
  for (; !outbox_.empty() && outbox_.front().number <= written_; outbox_.pop_front()) {
    const std::size_t size = outbox_.front().bytes.size();
    outbox_bytes_ -= size;
    if (connection.sent_writes == 0) continue;
    --connection.sent_writes;
    connection.sent_bytes -= size;
  }
  if (const auto& exit = connection.side.exit()) {
    news.gone =
        core::Gone{exit->code, exit->signal, repair_utf8(exit->stderr_tail), exit->requested};
  }
}

void Tether::retry_later() {
  backoff_ = std::clamp(backoff_ * 2, kFirstBackoff, kMaxBackoff);
  retry_at_ = reactor_.now.steady + backoff_;
}

void Tether::write(adapters::Write write) {
  outbox_bytes_ += write.bytes.size();
  outbox_.push_back(std::move(write));
}

void Tether::acknowledge(std::uint64_t offset, bool expects_more) {
  if (!expects_more || offset - stored_ >= kMaxUnacknowledgedBytes) stored_ = offset;
}

void Tether::end_tree() { ending_ = true; }

void Tether::flush() {
  if (lender_) {
    if (ending_ && !sweeping_) sweep();
    return;
  }
  if (!connection_ && !sweeping_ && backoff_ == 0) connect();
  if (!connection_) return;
  Connection& connection = *connection_;
  keeper::DaemonSide& side = connection.side;
  if (ending_ && !std::exchange(connection.told_to_end, true)) side.end_tree();
  if (std::exchange(connection.acknowledged, stored_) != stored_) side.acknowledge(stored_);
  for (; connection.sent_writes < outbox_.size(); ++connection.sent_writes) {
    const adapters::Write& write = outbox_[connection.sent_writes];
    if (connection.sent_writes > 0 && connection.sent_bytes + write.bytes.size() > kMaxFrameBytes) {
      break;
    }
    side.write(write.number, write.bytes);
    connection.sent_bytes += write.bytes.size();
  }
  connection.stream.write(side.take_outgoing());
  // A broken socket shows up in the next read, after whatever the keeper sent before it broke.
  connection.stream.flush();
}

bool Tether::is_outbox_full() const {
  return outbox_bytes_ > kMaxOutboxBytes || outbox_.size() > kMaxOutboxWrites;
}

void Tether::sweep() {
  connection_.reset();
  if (!sweeping_) sweeping_ = core::Gone{.lost = true};
  retry_at_ = reactor_.now.steady;
  backoff_ = 0;
}

void Tether::release() {
  if (!connection_) return;
  connection_->side.release();
  connection_->stream.write(connection_->side.take_outgoing());
  if (!connection_->stream.flush() || connection_->stream.unsent() > 0) {
    keeper::sweep(reactor_.paths, name_);
  }
}

}  // namespace berth::daemon
