#include "io/log.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>

#include "io/file.h"

namespace berth::io {

void append_to_log(const std::string& path, std::string_view text) {
  const std::time_t seconds = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> stamp{};
  std::string line(stamp.data(), std::strftime(stamp.data(), stamp.size(), "%FT%TZ ",
                                               ::gmtime_r(&seconds, &parts)));
  line += text.substr(0, kMaxLogLineBytes);
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  line += '\n';

  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && status.st_size + line.size() > kMaxLogBytes) {
    static_cast<void>(std::rename(path.c_str(), (path + ".1").c_str()));
  }
  if (const auto file = open_for_append(path)) static_cast<void>(write_all(file->get(), line));
}

}  // namespace berth::io
