#include "rpc/framer.h"

#include "base/text.h"

namespace berth::rpc {

void Framer::append(std::string_view bytes) {
  compact();
  buffer_.append(bytes);
}

std::optional<Frame> Framer::next() {
  while (start_ < buffer_.size()) {
    const std::size_t newline = buffer_.find('\n', start_ + scanned_);
    const bool whole = newline != std::string::npos;
    const std::size_t size = (whole ? newline : buffer_.size()) - start_;
    const bool oversized = size > max_frame_bytes_;
    if (!whole && !oversized && !position_.skipping && !finished_) {
      scanned_ = size;
      break;
    }
    const std::string_view line = trim(take(size + (whole ? 1 : 0)));
    const bool reported = position_.skipping;
    position_.skipping = (reported || oversized) && !whole;
    if (reported) continue;
    if (oversized) return Frame{.oversized = true};
    if (!line.empty()) return Frame{.text = line};
  }
  compact();
  return std::nullopt;
}

std::string_view Framer::take(std::size_t size) {
  const std::string_view taken = std::string_view(buffer_).substr(start_, size);
  start_ += size;
  scanned_ = 0;
  position_.offset += size;
  return taken;
}

void Framer::compact() {
  buffer_.erase(0, start_);
  start_ = 0;
  // An idle stream holds no memory, however large its last frame was.
  if (buffer_.empty()) buffer_.shrink_to_fit();
}

}  // namespace berth::rpc
