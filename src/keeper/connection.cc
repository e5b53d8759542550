#include "connection.h"

#include <algorithm>
#include <utility>

namespace berth::keeper {
namespace {

using wire::Type;

void append_exit(std::string& out, const Exit& exit) {
  wire::Ending ending = wire::Ending::never_started;
  if (exit.code) ending = wire::Ending::code;
  if (exit.signal) ending = wire::Ending::signal;
  const auto value = static_cast<std::uint64_t>(exit.code.value_or(exit.signal.value_or(0)));
  wire::append(out, Type::exit,
               {static_cast<std::uint64_t>(ending), value, exit.requested ? 1U : 0U},
               exit.stderr_tail);
}

}  // namespace

bool Connection::receive(std::string_view bytes) {
  decoder_.append(bytes);
  while (const auto next = decoder_.next()) {
    const std::optional<wire::Message>& message = *next;
    if (!message) return true;
    if (!handle(*message)) break;
  }
  return false;
}

bool Connection::handle(const wire::Message& message) {
  switch (message.type) {
    case Type::hello:
      if (std::exchange(greeted_, true)) return false;
      offset_ = std::clamp(message.numbers[1], output_.begin(), output_.end());
      caught_up_at_ = output_.end();
      wire::append(outgoing_, Type::welcome, {wire::kVersion, offset_});
      // The daemon asks for what follows the stored bytes, whose acknowledgement may have been
      // lost.
      if (offset_ == message.numbers[1]) output_.drop_before(offset_);
      break;
    case Type::write: return input_.take(message.numbers[0], message.bytes);
    case Type::acknowledge: output_.drop_before(std::min(message.numbers[0], offset_)); break;
    case Type::end_tree: ends_tree_ = true; break;
    case Type::release: ends_tree_ = is_released_ = true; break;
    default: break;
  }
  return true;
}

std::string_view Connection::outgoing() {
  if (greeted_ && outgoing_.empty()) compose();
  if (outgoing_.empty()) outgoing_.shrink_to_fit();
  return outgoing_;
}

void Connection::compose() {
  if (written_ != input_.written()) {
    written_ = input_.written();
    wire::append(outgoing_, Type::written, {written_});
  }
  if (offset_ < output_.end()) {
    const std::string_view bytes = output_.from(offset_);
    wire::append(outgoing_, Type::output, {offset_}, bytes);
    offset_ += bytes.size();
  }
  if (exit_ && offset_ == output_.end() && !std::exchange(told_exit_, true)) {
    append_exit(outgoing_, *exit_);
  }
  if (caught_up_at_ && offset_ >= *caught_up_at_) {
    caught_up_at_.reset();
    wire::append(outgoing_, Type::caught_up);
  }
}

}  // namespace berth::keeper
