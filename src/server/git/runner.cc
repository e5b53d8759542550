#include "git/runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "io/git.h"

namespace berth::daemon::git {
namespace {

// git has no exit code for it.
bool tells_of_a_full_disk(std::string_view errors) {
  return contains(errors, "No space left on device") || contains(errors, "Out of diskspace") ||
         contains(errors, "Disk quota exceeded");
}

}  // namespace

Git::Git(const User& user, std::string folder) : user_(user), folder_(std::move(folder)) {
  io::Environment& environment = user_.environment;
  io::drop_repository_variables(environment);
  environment.insert_or_assign("GIT_OPTIONAL_LOCKS", std::string("0"));
  environment.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
}

Git Git::of_repository(const User& user, const std::string& git_dir) {
  Git git(user, git_dir);
  git.options_ = {"--git-dir", git_dir};
  return git;
}

Git Git::sealed(const User& user, const std::string& git_dir) {
  User nobody{{{"GIT_CONFIG_NOSYSTEM", "1"}, {"GIT_ATTR_NOSYSTEM", "1"}}, user.stop};
  if (const auto path = user.environment.find("PATH"); path != user.environment.end())
    nobody.environment.insert(*path);
  return of_repository(nobody, git_dir).with("core.compression=1");
}

Git Git::with(const std::string& setting) const {
  Git git = *this;
  git.options_.insert(git.options_.end(), {"-c", setting});
  return git;
}

io::Errand Git::errand(Words words) const {
  words.insert(words.begin(), options_.begin(), options_.end());
  words.insert(words.begin(), {"git", "-C", folder_});
  return {std::move(words), user_.environment, "/", "", kGitTimeout, kMaxGitOutputBytes, {},
          user_.traits,     user_.lock};
}

Result<std::string> Git::run(io::Errand errand) const {
  const std::string verb =
      *std::find_if(errand.argv.begin() + 3 + std::ssize(options_), errand.argv.end() - 1,
                    [](const std::string& word) { return !word.starts_with('-'); });
  auto ran = io::run(std::move(errand), user_.stop);
  BERTH_TRY(ran);
  if (ran->code == 0) return std::move(ran->output);
  const std::string message = fmt::format(
      "git {} failed: {}", verb,
      trim(repair_utf8(ran->errors.empty() ? cut(ran->output, 4 * kKiB) : ran->errors)));
  if (tells_of_a_full_disk(message))
    return fail(ErrorKind::not_stored, message + "; free disk space, then retry");
  return fail(ErrorKind::invalid, message);
}

Result<std::string> Git::raw(Words words, std::string input) const {
  io::Errand whole = errand(std::move(words));
  whole.input = std::move(input);
  return run(std::move(whole));
}

Result<std::string> Git::operator()(Words words, std::string input) const {
  auto text = raw(std::move(words), std::move(input));
  if (text && text->ends_with('\n')) text->pop_back();
  return text;
}

Result<std::string> Git::path(const std::string& option) const {
  return (*this)({"rev-parse", "--path-format=absolute", option});
}

Result<std::string> Git::commit(const std::string& name) const {
  return (*this)({"rev-parse", "--verify", "--quiet", name + "^{commit}"});
}

std::string Git::branch() const { return (*this)({"branch", "--show-current"}).value_or(""); }

std::vector<std::string_view> records(std::string_view text, char end) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find(end), text.size());
    parts.push_back(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return parts;
}

std::string c_quoted(std::string_view path) {
  std::string quoted = "\"";
  for (const char byte : path) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      quoted += byte;
    } else {
      quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
    }
  }
  return quoted + '"';
}

std::string shown(std::string_view path) {
  const bool is_plain = is_utf8(path) && path.find_first_of("\n\r\t") == std::string_view::npos;
  return is_plain ? std::string(path) : c_quoted(path);
}

}  // namespace berth::daemon::git
