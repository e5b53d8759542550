// Reads the body of a reply, streamed or whole. Each protocol derives from it. No I/O.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/http.h"
#include "models/model.h"
#include "models/sse.h"

namespace berth::models {

// Past either the try fails.
inline constexpr std::size_t kMaxBodyBytes = 256 * kMiB;
inline constexpr std::size_t kMaxBlocks = 4096;

enum class End : std::uint8_t {
  cut,  // Nothing has said that the reply is over.
  done,
  length,
  too_long,
  refused,
  error,      // `detail` is the event that reported it.
  malformed,  // `detail` is what could not be read.
  oversize,
};

// A reply as far as it has arrived. A call may lack its id, or repeat one.
struct Draft {
  End end = End::cut;
  std::string detail;
  std::vector<Block> blocks;
  api::Usage usage;
};

class Decoder {
 public:
  using OnDelta = decltype(Listener::on_delta);

  explicit Decoder(OnDelta on_delta);
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  Flow feed(std::string_view bytes);

  // Call it once, after the last bytes.
  Draft finish();

 protected:
  // One event of a stream, or a whole reply.
  virtual void take(View value) = 0;

  // Null past kMaxBlocks. The pointer lasts until the next block is added.
  Block* add_block(BlockKind kind);
  void extend(Block& block, std::string_view text);
  // The stream's last event has come.
  void close();
  void abort(End end, std::string_view detail);

  // Missing unless it is a number that sums cannot overflow with.
  static std::optional<std::int64_t> tokens(View value);

  Draft draft_;

 private:
  void take_text(std::string_view type, std::string_view text);
  void take_value(std::string_view type, View value);

  OnDelta on_delta_;
  SseParser events_;
  Flow flow_ = Flow::more;
  std::size_t body_bytes_ = 0;
  bool streaming_ = false;  // An event has come.
  std::string whole_;       // The body, until then.
};

}  // namespace berth::models
