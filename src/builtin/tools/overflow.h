// Keeps what a model is told short, and the whole of it within reach.
#pragma once

#include <string>
#include <string_view>

#include "tools/tool.h"

namespace berth::tools {

// `read` shows no more of a line, so longer ones are broken in the files kept here.
inline constexpr std::size_t kMaxLineBytes = 4 * kKiB;
// A file holds the start of a longer text.
inline constexpr std::size_t kMaxOverflowFileBytes = 8 * kMiB;
// Past it the oldest files are removed.
inline constexpr std::size_t kMaxOverflowFolderBytes = 64 * kMiB;

class Overflow {
 public:
  explicit Overflow(std::string folder, std::size_t max_folder_bytes = kMaxOverflowFolderBytes)
      : folder_(std::move(folder)), max_folder_bytes_(max_folder_bytes) {}

  // Valid UTF-8 of at most `max_bytes`: all of `text`, or its start and its end around a note
  // that names the file with the whole.
  std::string fit(std::string_view text, std::size_t max_bytes = kMaxOutcomeBytes) const;

 private:
  std::string keep(std::string_view text) const;
  void make_room(std::size_t bytes) const;

  std::string folder_;
  std::size_t max_folder_bytes_;
};

}  // namespace berth::tools
