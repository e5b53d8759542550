// Files, links and folders as they are in themselves. Nothing here follows a link at a path's end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "io/disk.h"

namespace berth::io {

struct Node {
  enum class Kind : std::uint8_t { file, link, folder, other };

  std::string name;
  Kind kind = Kind::other;
  std::uint32_t mode = 0;  // The permission bits.
  std::uint64_t size = 0;
  FileId id;
  // Any change gives it another, provided that it was read after the wall time `settles`. Before
  // that, the file system's clock may not have moved on yet.
  std::uint64_t stamp = 0;
  Millis settles = 0;
};

std::optional<Node> node_at(const std::string& path);

// Sorted by name. too_large past `max_count`.
Result<std::vector<Node>> nodes_in(const std::string& folder, std::size_t max_count);

// A file's bytes or a link's target. too_large past `max_bytes`.
Result<std::string> read_node(const std::string& path, Node::Kind kind, std::size_t max_bytes);

// These change `path` below `root`, and follow no link on the way there either. A folder that is
// read-only stays so, and is no obstacle.

// Makes the folders above it. A file or link is put in place in one step, durably; a folder that is
// there already only gets the mode.
Result<> put_beneath(const std::string& root, const std::string& path, Node::Kind kind,
                     std::uint32_t mode, std::string_view bytes);

// Succeeds if it is not there, and leaves a folder that is not empty.
Result<> remove_beneath(const std::string& root, const std::string& path);

}  // namespace berth::io
