#include "acp/home.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/ids.h"
#include "base/text.h"
#include "io/file.h"
#include "journal/database.h"

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxMarkerBytes = 8 * kKiB;
constexpr std::size_t kShortIdBytes = 8;

// Gemini CLI takes up any folder whose marker names the project.
Result<std::string> gemini_folder_for(const std::string& projects, const std::string& cwd) {
  for (const std::string& name : io::list_folder(projects)) {
    std::string folder = fmt::format("{}/{}", projects, name);
    if (trim(io::read_file(folder + "/.project_root", kMaxMarkerBytes).value_or("")) == cwd)
      return folder;
  }
  std::string folder = fmt::format("{}/moved-{}", projects, fingerprint(cwd).substr(0, 16));
  BERTH_TRY(io::make_folder(folder));
  BERTH_TRY(io::write_file(folder + "/.project_root", cwd));
  return folder;
}

}  // namespace

Result<> refile_for_gemini(const Program& program, const std::string& conversation) {
  std::string home = program.variable("GEMINI_CLI_HOME");
  if (home.empty()) home = program.variable("HOME");
  const std::string projects = home + "/.gemini/tmp";
  const std::string ending = fmt::format("-{}.json", conversation.substr(0, kShortIdBytes));
  for (const std::string& project : io::list_folder(projects)) {
    const std::string from = fmt::format("{}/{}/chats/", projects, project);
    for (const std::string& name : io::list_folder(from)) {
      if (!contains(name, ending) && name != conversation) continue;
      const auto folder = gemini_folder_for(projects, io::real_path(program.agent.cwd));
      BERTH_TRY(folder);
      BERTH_TRY(io::make_folder(*folder + "/chats"));
      std::error_code error;
      std::filesystem::rename(from + name, fmt::format("{}/chats/{}", *folder, name), error);
      if (error) {
        return fail(ErrorKind::not_stored, fmt::format("cannot move {}{}: {}; fix its permissions",
                                                       from, name, error.message()));
      }
    }
  }
  return {};
}

Result<> refile_for_opencode(const Program& program, const std::string& conversation) {
  std::string data = program.variable("XDG_DATA_HOME");
  if (data.empty()) data = program.variable("HOME") + "/.local/share";
  const std::string named = program.variable("OPENCODE_DB");
  const std::string path =
      std::filesystem::path(data) / "opencode" / (named.empty() ? "opencode.db" : named);
  if (!io::is_file(path)) return {};
  auto database = journal::Database::open(path);
  const auto update = [&] {
    return database
        ->run("UPDATE session SET directory = ?1 WHERE id = ?2 AND directory != ?1",
              {io::real_path(program.agent.cwd), conversation})
        .has_value();
  };
  if (database && database->without_waiting(update)) return {};
  return fail(ErrorKind::busy,
              fmt::format("cannot note the new folder in {}; retry in a moment", path));
}

}  // namespace berth::daemon
