// The format that a keeper and the daemon speak over the keeper's socket.
//
// Constraints
//   - A keeper runs for weeks and is never upgraded, so every later daemon must speak this format.
//   - Either side may die between any two bytes. Only a whole message has an effect, and each says
//     where it belongs (an offset or a number), so a repeat on a new connection is harmless.
//   - The keeper is static and knows no agent protocol. Output passes through uninspected.
//
// Sizes
//   An output message costs 13 bytes and carries up to 256 KiB. A burst of small chunks from the
//   agent travels as one message.
//
// Rejected designs
//   JSON lines would escape all output a second time and put a parser in every keeper. Handing the
//   agent's pipes to the daemon would lose what the daemon had read but not stored when it died.
//
// Format
//   A message is a type (1 byte), the size of the rest (4 bytes), the type's numbers (8 bytes
//   each), and then its bytes. Integers are unsigned and little-endian.
//
//   From the daemon   numbers                      bytes
//    1 hello          version, offset                       First. Send output from `offset` on.
//    2 write          number                       input
//    3 acknowledge    offset
//    4 end_tree
//    5 release
//
//   From the keeper
//   16 welcome        version, offset                       First. Where output will start.
//   17 output         offset                       output
//   18 written        number
//   19 caught_up                                            All that was held at hello is sent.
//   20 exit           ending, value, requested     stderr   After the last output.
//
//   In the file that the keeper inherits at launch
//   32 argument       33 variable (NAME=value)     34 cwd     35 config (the daemon's)
//   36 trait (its value as a number, then its name)
//
// Growth
//   A reader skips a type that it does not know, and ignores bytes after the numbers of a type that
//   has none. A type never changes its meaning. `version` rises when a type is added, so that each
//   side can tell what the other understands; nobody refuses a version.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "base/result.h"

namespace berth::keeper::wire {

inline constexpr std::uint64_t kVersion = 1;

// A larger message breaks the format.
inline constexpr std::size_t kMaxMessageBytes = 2 * kMaxFrameBytes;

enum class Type : std::uint8_t {
  hello = 1,
  write = 2,
  acknowledge = 3,
  end_tree = 4,
  release = 5,

  welcome = 16,
  output = 17,
  written = 18,
  caught_up = 19,
  exit = 20,

  argument = 32,
  variable = 33,
  cwd = 34,
  config = 35,
  trait = 36,
};

// What the `value` of an exit message is.
enum class Ending : std::uint8_t { never_started = 0, code = 1, signal = 2 };

struct Message {
  Type type{};  // Possibly none of the above.
  std::array<std::uint64_t, 3> numbers{};
  std::string_view bytes;  // Valid until the next call on the decoder.
};

void append(std::string& out, Type type, std::initializer_list<std::uint64_t> numbers = {},
            std::string_view bytes = {});

// Cuts a byte stream into messages. It holds at most one besides the bytes last appended.
class Decoder {
 public:
  void append(std::string_view bytes) { buffer_.append(bytes); }

  // Nothing until a message is whole. After an error the stream is useless.
  Result<std::optional<Message>> next();

 private:
  void compact();

  std::string buffer_;
  std::size_t start_ = 0;  // Of the bytes not yet taken.
};

}  // namespace berth::keeper::wire
