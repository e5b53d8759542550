#include "records/reader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>

#include "base/limits.h"

namespace berth::records {
namespace {

constexpr std::size_t kBlockBytes = 64 * kKiB;

Failure undecodable(const std::string& path, std::string_view why) {
  return fail(ErrorKind::agent,
              fmt::format("cannot decompress {}: {}; put a whole copy there", path, why));
}

}  // namespace

Result<Reader> Reader::open(const std::string& path, std::size_t begin, Form form) {
  Reader reader;
  reader.path_ = path;
  // Without O_NONBLOCK, a FIFO in the file's place would hang the caller.
  reader.fd_ = io::Fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY));
  if (!reader.fd_) return io::errno_failure("open " + path);
  reader.block_.resize(kBlockBytes);
  if (form == Form::raw || !is_compressed(path)) {
    reader.offset_ = begin;
    return reader;
  }
  reader.decompressor_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!reader.decompressor_) return undecodable(path, "there is no memory");
  reader.input_.resize(kBlockBytes);
  while (begin > 0) {
    const auto skipped = reader.next(begin);
    BERTH_TRY(skipped);
    if (skipped->empty()) break;
    begin -= skipped->size();
  }
  return reader;
}

Result<std::string_view> Reader::next(std::size_t max_bytes) {
  max_bytes = std::min(max_bytes, kBlockBytes);
  if (decompressor_ && max_bytes > 0) return decompress(max_bytes);
  return read_into(block_, max_bytes).map([this](std::size_t size) {
    return std::string_view(block_.data(), size);
  });
}

Result<std::size_t> Reader::read_into(std::string& buffer, std::size_t max_bytes) {
  while (true) {
    const ssize_t size = ::pread(fd_.get(), buffer.data(), max_bytes, static_cast<off_t>(offset_));
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return io::errno_failure("read " + path_);
    offset_ += static_cast<std::size_t>(size);
    return static_cast<std::size_t>(size);
  }
}

Result<std::string_view> Reader::decompress(std::size_t max_bytes) {
  ZSTD_outBuffer out{block_.data(), max_bytes, 0};
  while (out.pos == 0) {
    if (input_begin_ == input_end_) {
      const auto size = read_into(input_, kBlockBytes);
      BERTH_TRY(size);
      input_begin_ = 0;
      input_end_ = *size;
    }
    const bool is_spent = input_end_ == 0;
    if (is_spent && !is_mid_frame_) break;
    ZSTD_inBuffer in{input_.data(), input_end_, input_begin_};
    const std::size_t wanted = ZSTD_decompressStream(decompressor_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) return undecodable(path_, ZSTD_getErrorName(wanted));
    input_begin_ = in.pos;
    is_mid_frame_ = wanted != 0;
    if (is_spent && is_mid_frame_ && out.pos == 0) return undecodable(path_, "it is cut short");
  }
  return std::string_view(block_.data(), out.pos);
}

}  // namespace berth::records
