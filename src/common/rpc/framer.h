#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "base/result.h"

namespace berth::rpc {

enum class Framing : std::uint8_t {
  lines,    // Blank ones are dropped.
  headers,  // "Content-Length: N", a blank line, then N bytes. Other lines before it are dropped.
};

// `text` as one frame.
std::string frame(Framing framing, std::string text);

// A place in a byte stream from which framing can start again.
struct Position {
  std::uint64_t offset = 0;
  // Of an oversized frame that has been reported: the bytes left, or for a line just 1.
  std::uint64_t skipping = 0;
};

struct Frame {
  std::string_view text;   // Valid until the next call on the framer.
  bool oversized = false;  // Reported once, as soon as it is known; `text` is then empty.
};

// A parsed value takes tens of bytes, and its text as few as two. So this is the limit on how many
// a frame for the daemon may hold.
inline constexpr std::size_t kMaxFrameValues = 1'000'000;

// too_large if the frame is oversized or holds too many values. It allocates nothing.
Result<> check_size(const Frame& frame);

// Whether a stream that starts with `bytes` may start with a frame.
bool may_begin_frame(Framing framing, std::string_view bytes);

// Cuts a byte stream into frames. It holds at most one frame besides the
// bytes last appended: an oversized frame is discarded as it arrives.
class Framer {
 public:
  explicit Framer(Framing framing = Framing::lines, Position start = {},
                  std::size_t max_frame_bytes = kMaxFrameBytes)
      : framing_(framing), position_(start), max_frame_bytes_(max_frame_bytes) {}

  void append(std::string_view bytes);

  // The stream has ended, so what is left counts as a last line.
  void finish() { finished_ = true; }

  std::optional<Frame> next();

  // Once `next` has given nothing: the size of the unfinished frame.
  std::size_t unfinished() const { return buffer_.size() - start_; }
  // Discards the unfinished line, and the rest of it as that arrives.
  void skip_line();

  // Just after everything that `next` has returned or discarded.
  Position position() const { return position_; }

 private:
  std::optional<Frame> next_line();
  std::optional<Frame> next_body();
  std::string_view take(std::size_t size);
  void compact();

  Framing framing_;
  std::string buffer_;
  std::size_t start_ = 0;    // Of the bytes not yet taken.
  std::size_t scanned_ = 0;  // Bytes from start_ on that hold no newline.
  Position position_;
  std::size_t max_frame_bytes_;
  bool finished_ = false;
};

}  // namespace berth::rpc
