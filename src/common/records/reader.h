// Reads a file in blocks, from start to end. `NAME.jsonl.zst` is decompressed, unless read raw.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "io/fd.h"

struct ZSTD_DCtx_s;

namespace berth::records {

inline constexpr std::string_view kCompressedEnding = ".zst";

inline bool is_compressed(std::string_view path) { return path.ends_with(".jsonl.zst"); }

enum class Form : std::uint8_t { content, raw };

class Reader {
 public:
  static Result<Reader> open(const std::string& path, std::size_t begin = 0,
                             Form form = Form::content);

  // Up to `max_bytes`, valid until the next call. Empty at the end.
  Result<std::string_view> next(std::size_t max_bytes);

 private:
  Reader() = default;

  Result<std::size_t> read_into(std::string& buffer, std::size_t max_bytes);
  Result<std::string_view> decompress(std::size_t max_bytes);

  std::string path_;
  io::Fd fd_;
  std::size_t offset_ = 0;  // In the file.
  std::string block_;

  std::shared_ptr<ZSTD_DCtx_s> decompressor_;
  std::string input_;
  std::size_t input_begin_ = 0;
  std::size_t input_end_ = 0;
  bool is_mid_frame_ = false;
};

}  // namespace berth::records
