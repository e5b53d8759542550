// What lies below a path: which file it is, its file system, and the space there.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace berth::io {

// The same for as long as a path leads to one file. It can be reused only once that is closed.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  bool operator==(const FileId&) const = default;
};

// All zero if there is no such file.
FileId id_of(const std::string& path);

// 0 if there is no such file.
std::uint64_t size_of(const std::string& path);

// What an unprivileged process may still write. Nothing if the file system does not tell.
std::optional<std::uint64_t> free_bytes(const std::string& path);

// Makes the file take up exactly so much of its disk, and creates it if needed.
Result<> occupy(const std::string& path, std::uint64_t bytes);

// The kernel's number for the kind of file system, or 0.
std::uint32_t file_system_of(const std::string& path);
// Its name if it is one that several hosts can mount, and otherwise empty.
std::string_view network_file_system(std::uint32_t kind);

}  // namespace berth::io
