#include "git/listing.h"

#include <filesystem>

namespace berth::daemon::git {

std::vector<std::string> files_in(const User& user, const std::string& folder) {
  constexpr std::size_t kMaxWalkedEntries = 50'000;
  namespace fs = std::filesystem;
  if (const auto listed =
          Git(user, folder).raw({"ls-files", "-z", "--cached", "--others", "--exclude-standard"});
      listed && !listed->empty()) {
    const auto paths = records(*listed);
    return {paths.begin(), paths.end()};
  }
  std::vector<std::string> paths;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                         error);
  for (std::size_t count = 0; !error && entry != fs::end(entry) && count < kMaxWalkedEntries;
       entry.increment(error), ++count) {
    std::error_code unknown;
    if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
    if (!entry->is_directory(unknown)) paths.push_back(entry->path().lexically_relative(folder));
  }
  return paths;
}

}  // namespace berth::daemon::git
