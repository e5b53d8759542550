#include "keeper/wire.h"

#include <cassert>

namespace berth::keeper::wire {
namespace {

constexpr std::size_t kSizeBytes = 4;
constexpr std::size_t kHeaderBytes = 1 + kSizeBytes;
constexpr std::size_t kNumberBytes = 8;
// An empty decoder keeps no more memory than this.
constexpr std::size_t kMaxSpareBytes = 512 * kKiB;

std::size_t count_of_numbers(Type type) {
  switch (type) {
    case Type::exit: return 3;
    case Type::hello:
    case Type::welcome: return 2;
    case Type::write:
    case Type::acknowledge:
    case Type::output:
    case Type::trait:
    case Type::written: return 1;
    default: return 0;
  }
}

void append_integer(std::string& out, std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) out.push_back(static_cast<char>(value >> (8 * i)));
}

std::uint64_t read_integer(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return value;
}

Failure malformed(Type type, std::size_t size) {
  return fail(ErrorKind::invalid, "a keeper message of type " +
                                      std::to_string(static_cast<int>(type)) + " cannot have " +
                                      std::to_string(size) + " bytes");
}

}  // namespace

void append(std::string& out, Type type, std::initializer_list<std::uint64_t> numbers,
            std::string_view bytes) {
  const std::size_t size = (numbers.size() * kNumberBytes) + bytes.size();
  assert(numbers.size() == count_of_numbers(type) && size <= kMaxMessageBytes);
  out.push_back(static_cast<char>(type));
  append_integer(out, size, kSizeBytes);
  for (const std::uint64_t number : numbers) append_integer(out, number, kNumberBytes);
  out.append(bytes);
}

Result<std::optional<Message>> Decoder::next() {
  const std::string_view rest = std::string_view(buffer_).substr(start_);
  if (rest.size() >= kHeaderBytes) {
    Message message{.type = static_cast<Type>(rest[0])};
    const std::size_t size = read_integer(rest.substr(1, kSizeBytes));
    const std::size_t count = count_of_numbers(message.type);
    if (size > kMaxMessageBytes || size < count * kNumberBytes)
      return malformed(message.type, size);
    if (rest.size() >= kHeaderBytes + size) {
      message.bytes = rest.substr(kHeaderBytes, size);
      for (std::size_t i = 0; i < count; ++i) {
        message.numbers.at(i) = read_integer(message.bytes.substr(0, kNumberBytes));
        message.bytes.remove_prefix(kNumberBytes);
      }
      start_ += kHeaderBytes + size;
      return message;
    }
  }
  compact();
  return std::nullopt;
}

void Decoder::compact() {
  if (start_ == 0) return;
  buffer_.erase(0, start_);
  start_ = 0;
  if (buffer_.empty() && buffer_.capacity() > kMaxSpareBytes) buffer_.shrink_to_fit();
}

}  // namespace berth::keeper::wire
