// What a checkpoint holds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace berth::daemon::checkpoints {

// The values are stored.
enum class Kind : char {
  file = 'f',
  link = 'l',
  folder = 'd',
  // These three stand for all that is below them too, and have no content.
  ignored = 'i',  // Also a .git, a socket, a device, and berth's own state folder.
  left_out = 'o',
  left_out_folder = 'O',
};

// Why something is left out. It is stored in place of the mode.
inline constexpr std::uint32_t kTooLarge = 1;
inline constexpr std::uint32_t kUnreadable = 2;

struct Version {
  bool operator==(const Version&) const = default;
  bool has_content() const { return kind == Kind::file || kind == Kind::link; }
  bool is_left_out() const { return kind == Kind::left_out || kind == Kind::left_out_folder; }
  bool is_unknown() const { return kind == Kind::ignored || is_left_out(); }
  std::string why_unknown() const;

  Kind kind = Kind::file;
  std::uint32_t mode = 0;
  std::string blob;  // That of a file that is left out changes when the file does.
};

using Files = std::map<std::string, Version, std::less<>>;

std::optional<Version> version_in(const Files& files, std::string_view path);

// The entry, at `path` or above it, that makes it unknown in either. Null if there is none.
const Files::value_type* unknown_at(std::string_view path, const Files& one, const Files& other);

// A git tree knows few modes, no empty folder and not every name. So in the store each folder's
// name has "_" before it, and the last name its kind and mode: "_src/f644_main.c", "d755_src".
std::string stored_path(std::string_view path, Kind kind, std::uint32_t mode);
Files::value_type from_stored_path(std::string_view stored, std::string_view blob);

}  // namespace berth::daemon::checkpoints
