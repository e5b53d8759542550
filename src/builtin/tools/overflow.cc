#include "tools/overflow.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <set>
#include <tuple>

#include "base/text.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::tools {
namespace {

constexpr std::string_view kFilePrefix = "output-";

std::string break_long_lines(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t end = text.substr(0, kMaxLineBytes + 1).find('\n');
    const bool is_whole = end != std::string_view::npos;
    const std::string_view line =
        is_whole ? text.substr(0, end + 1) : prefix_within(text, kMaxLineBytes);
    out += line;
    text.remove_prefix(line.size());
    if (!is_whole && !text.empty()) out += '\n';
  }
  return out;
}

}  // namespace

std::string Overflow::fit(std::string_view text, std::size_t max_bytes) const {
  std::string whole = repair_utf8(text);
  if (whole.size() <= max_bytes) return whole;
  const std::string note = fmt::format("\n[The middle of these {} bytes is cut. {}]\n",
                                       whole.size(), headline(keep(whole), max_bytes / 2));
  const std::size_t half = (max_bytes - note.size()) / 2;
  return fmt::format("{}{}{}", prefix_within(whole, half), note, suffix_within(whole, half));
}

// Says where it is, or why it is nowhere.
std::string Overflow::keep(std::string_view text) const {
  const std::string_view kept = prefix_within(text, kMaxOverflowFileBytes);
  const std::string bytes = break_long_lines(kept);
  const std::string path =
      fmt::format("{}/{}{}.txt", folder_, kFilePrefix, io::random_uuid().substr(0, 13));
  make_room(bytes.size());
  const auto written =
      io::make_folder(folder_).and_then([&] { return io::write_file(path, bytes); });
  if (!written) return "It could not be kept: " + repair_utf8(written.error().message);
  return fmt::format(
      "Read or search {} in {}",
      kept.size() == text.size() ? "all of them" : fmt::format("the first {}", kept.size()),
      repair_utf8(path));
}

void Overflow::make_room(std::size_t bytes) const {
  std::set<std::tuple<time_t, long, std::string, std::size_t>> oldest_first;
  for (const std::string& name : io::list_folder(folder_)) {
    const std::string path = folder_ + "/" + name;
    struct stat status{};
    if (!name.starts_with(kFilePrefix) || ::stat(path.c_str(), &status) != 0) continue;
    oldest_first.emplace(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path, status.st_size);
    bytes += static_cast<std::size_t>(status.st_size);
  }
  for (const auto& [seconds, nanoseconds, path, size] : oldest_first) {
    if (bytes <= max_folder_bytes_) break;
    io::remove_file(path);
    bytes -= size;
  }
}

}  // namespace berth::tools
