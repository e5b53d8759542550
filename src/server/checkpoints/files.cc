#include "checkpoints/files.h"

#include <fmt/format.h>

#include <charconv>

#include "checkpoints/checkpoints.h"

namespace berth::daemon::checkpoints {

std::string Version::why_unknown() const {
  if (kind == Kind::ignored) return "it is ignored, or was";
  if (mode == kUnreadable) return "it cannot be read";
  if (kind == Kind::left_out) return fmt::format("it is over {} MiB", kMaxFileBytes / kMiB);
  return fmt::format("it goes past {} files or {} MiB in all", kMaxFiles, kMaxTotalBytes / kMiB);
}

std::optional<Version> version_in(const Files& files, std::string_view path) {
  const auto found = files.find(path);
  return found != files.end() ? std::optional(found->second) : std::nullopt;
}

const Files::value_type* unknown_at(std::string_view path, const Files& one, const Files& other) {
  for (std::size_t size = 0;; size = std::min(path.find('/', size + 1), path.size())) {
    for (const Files* files : {&one, &other}) {
      const auto found = files->find(path.substr(0, size));
      if (found != files->end() && found->second.is_unknown()) return &*found;
    }
    if (size == path.size()) return nullptr;
  }
}

std::string stored_path(std::string_view path, Kind kind, std::uint32_t mode) {
  std::string stored;
  for (std::size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    stored.append("_").append(path.substr(0, slash + 1));
    path.remove_prefix(slash + 1);
  }
  return fmt::format("{}{}{:o}_{}", stored, static_cast<char>(kind), mode, path);
}

Files::value_type from_stored_path(std::string_view stored, std::string_view blob) {
  constexpr int kOctal = 8;
  std::string path;
  for (std::size_t slash = 0; (slash = stored.find('/')) != std::string_view::npos;) {
    path.append(stored.substr(1, slash));
    stored.remove_prefix(slash + 1);
  }
  Version version{static_cast<Kind>(stored.at(0)), 0, std::string(blob)};
  std::from_chars(stored.data() + 1, stored.data() + stored.size(), version.mode, kOctal);
  return {path.append(stored.substr(stored.find('_') + 1)), std::move(version)};
}

}  // namespace berth::daemon::checkpoints
