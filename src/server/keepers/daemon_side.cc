#include "keepers/daemon_side.h"

#include <utility>

namespace berth::keeper {
namespace {

using wire::Type;

Exit exit_from(const wire::Message& message) {
  const auto [ending, value, requested] = message.numbers;
  Exit exit{.requested = requested != 0, .stderr_tail = std::string(message.bytes)};
  if (static_cast<wire::Ending>(ending) == wire::Ending::code) exit.code = value;
  if (static_cast<wire::Ending>(ending) == wire::Ending::signal) exit.signal = value;
  return exit;
}

}  // namespace

DaemonSide::DaemonSide(std::uint64_t offset) : offset_(offset) {
  wire::append(outgoing_, Type::hello, {wire::kVersion, offset});
}

Result<> DaemonSide::receive(std::string_view bytes, std::string& output) {
  decoder_.append(bytes);
  while (true) {
    const auto next = decoder_.next();
    BERTH_TRY(next);
    const std::optional<wire::Message>& message = *next;
    if (!message) return {};
    BERTH_TRY(handle(*message, output));
  }
}

Result<> DaemonSide::handle(const wire::Message& message, std::string& output) {
  switch (message.type) {
    case Type::welcome: return expect_offset(message.numbers[1]);
    case Type::output:
      BERTH_TRY(expect_offset(message.numbers[0]));
      output.append(message.bytes);
      offset_ += message.bytes.size();
      break;
    case Type::written: written_ = message.numbers[0]; break;
    case Type::caught_up: caught_up_ = true; break;
    case Type::exit: exit_ = exit_from(message); break;
    default: break;
  }
  return {};
}

Result<> DaemonSide::expect_offset(std::uint64_t offset) const {
  if (offset == offset_) return {};
  return fail(ErrorKind::invalid, "the keeper has the agent's output from byte " +
                                      std::to_string(offset) + ", but the journal needs byte " +
                                      std::to_string(offset_));
}

bool DaemonSide::caught_up() const { return caught_up_; }
std::uint64_t DaemonSide::written() const { return written_; }
const std::optional<Exit>& DaemonSide::exit() const { return exit_; }

void DaemonSide::write(std::uint64_t number, std::string_view bytes) {
  wire::append(outgoing_, Type::write, {number}, bytes);
}

void DaemonSide::acknowledge(std::uint64_t offset) {
  wire::append(outgoing_, Type::acknowledge, {offset});
}

void DaemonSide::end_tree() { wire::append(outgoing_, Type::end_tree); }
void DaemonSide::release() { wire::append(outgoing_, Type::release); }

std::string DaemonSide::take_outgoing() { return std::exchange(outgoing_, {}); }

}  // namespace berth::keeper
