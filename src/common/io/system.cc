#include "io/system.h"

#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace berth::io {
namespace {

Millis read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return (time.tv_sec * 1000) + (time.tv_nsec / 1'000'000);
}

// Linux ends the path of one that has been deleted with " (deleted)".
std::string current_folder() {
  std::array<char, PATH_MAX> buffer{};
  if (::getcwd(buffer.data(), buffer.size()) != nullptr) return buffer.data();
  buffer = {};
  const bool has_name = ::readlink("/proc/self/cwd", buffer.data(), buffer.size() - 1) > 0;
  return has_name ? buffer.data() : "/(unknown)";
}

}  // namespace

Time now() { return {.wall = read_clock(CLOCK_REALTIME), .steady = read_clock(CLOCK_MONOTONIC)}; }

std::string random_uuid() {
  std::string uuid = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
  std::array<unsigned char, 36> random{};
  if (::getentropy(random.data(), random.size()) != 0) std::abort();
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (uuid[i] == 'x') uuid[i] = kDigits[random.at(i) % 16];
    if (uuid[i] == 'y') uuid[i] = kDigits[8 + (random.at(i) % 4)];
  }
  return uuid;
}

std::string sibling_program(const std::string& name) {
  std::array<char, PATH_MAX> buffer{};
  if (::readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) < 0) return name;
  const std::string self = buffer.data();
  return self.substr(0, self.rfind('/') + 1) + name;
}

std::string absolute_path(const std::string& path) {
  const std::string whole = path.starts_with('/') ? path : current_folder() + "/" + path;
  std::string tidy;
  for (std::size_t start = 0; start < whole.size();) {
    const std::size_t end = std::min(whole.find('/', start), whole.size());
    const std::string part = whole.substr(start, end - start);
    if (!part.empty() && part != ".") tidy += "/" + part;
    start = end + 1;
  }
  return tidy.empty() ? "/" : tidy;
}

Result<> check_reachable(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  if (path.starts_with('/') || ::getcwd(buffer.data(), buffer.size()) != nullptr) return {};
  return not_found(
      "folder", "the current folder is gone: " + current_folder() + "; change to one that exists");
}

}  // namespace berth::io
