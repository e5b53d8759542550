#include "rpc/framer.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::rpc {

namespace {

constexpr std::string_view kLengthHeader = "Content-Length:";
constexpr std::string_view kHeadersEnd = "\r\n\r\n";
constexpr std::size_t kMaxHeaderBytes = kKiB;

// An empty array or object counts twice.
std::size_t count_values(std::string_view json) {
  std::size_t count = 1;
  bool is_quoted = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') is_quoted = !is_quoted;
    if (!is_quoted && (c == ',' || c == '[' || c == '{')) ++count;
  }
  return count;
}

}  // namespace

Result<> check_size(const Frame& frame) {
  if (frame.oversized) {
    return fail(ErrorKind::too_large, fmt::format("a frame is at most {} MiB; this one was skipped",
                                                  kMaxFrameBytes / kMiB));
  }
  if (frame.text.size() < kMaxFrameValues || count_values(frame.text) <= kMaxFrameValues) return {};
  return fail(ErrorKind::too_large,
              fmt::format("a frame holds at most {} values; send less at a time", kMaxFrameValues));
}

std::string frame(Framing framing, std::string text) {
  if (framing == Framing::lines) return std::move(text) + "\n";
  return fmt::format("{} {}{}{}", kLengthHeader, text.size(), kHeadersEnd, text);
}

bool may_begin_frame(Framing framing, std::string_view bytes) {
  const std::string_view start = framing == Framing::lines ? "{" : kLengthHeader;
  return start.starts_with(bytes.substr(0, start.size()));
}

void Framer::append(std::string_view bytes) {
  compact();
  buffer_.append(bytes);
}

std::optional<Frame> Framer::next() {
  const auto found = framing_ == Framing::lines ? next_line() : next_body();
  if (!found) compact();
  return found;
}

void Framer::skip_line() {
  take(unfinished());
  position_.skipping = 1;
  compact();
}

std::optional<Frame> Framer::next_line() {
  while (start_ < buffer_.size()) {
    const std::size_t newline = buffer_.find('\n', start_ + scanned_);
    const bool whole = newline != std::string::npos;
    const std::size_t size = (whole ? newline : buffer_.size()) - start_;
    const bool oversized = size > max_frame_bytes_;
    if (!whole && !oversized && position_.skipping == 0 && !finished_) {
      scanned_ = size;
      break;
    }
    const std::string_view line = trim(take(size + (whole ? 1 : 0)));
    const bool reported = position_.skipping > 0;
    position_.skipping = (reported || oversized) && !whole ? 1 : 0;
    if (reported) continue;
    if (oversized) return Frame{.oversized = true};
    if (!line.empty()) return Frame{.text = line};
  }
  return std::nullopt;
}

std::optional<Frame> Framer::next_body() {
  while (true) {
    position_.skipping -= take(position_.skipping).size();
    const std::string_view rest = std::string_view(buffer_).substr(start_);
    const std::size_t header = rest.find(kLengthHeader);
    if (header == std::string_view::npos) {
      take(rest.size() - std::min(rest.size(), kLengthHeader.size() - 1));
      return std::nullopt;
    }
    take(header);
    const std::string_view headers = rest.substr(header, kMaxHeaderBytes);
    const std::size_t end = headers.find(kHeadersEnd);
    if (end == std::string_view::npos && headers.size() < kMaxHeaderBytes) return std::nullopt;
    const auto size =
        to_integer(trim(headers.substr(0, headers.find('\n')).substr(kLengthHeader.size())));
    if (end == std::string_view::npos || size.value_or(-1) < 0) {
      take(kLengthHeader.size());
      continue;
    }
    const auto body = static_cast<std::size_t>(*size);
    const std::size_t before = end + kHeadersEnd.size();
    if (body > max_frame_bytes_) {
      take(before);
      position_.skipping = body;
      return Frame{.oversized = true};
    }
    if (rest.size() < header + before + body) return std::nullopt;
    return Frame{.text = take(before + body).substr(before)};
  }
}

std::string_view Framer::take(std::size_t size) {
  const std::string_view taken = std::string_view(buffer_).substr(start_, size);
  start_ += taken.size();
  scanned_ = 0;
  position_.offset += taken.size();
  return taken;
}

void Framer::compact() {
  buffer_.erase(0, start_);
  start_ = 0;
  // A stream holds memory only for its unfinished frame, however large its last one was.
  if (buffer_.size() < buffer_.capacity() / 4) buffer_.shrink_to_fit();
}

}  // namespace berth::rpc
