// The tool `search`.
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "io/file.h"
#include "io/system.h"
#include "schema/pattern.h"
#include "tools/files.h"
#include "tools/spec.h"

namespace berth::tools {
namespace {

// At these two the search ends, and says so.
constexpr int kMaxResults = 500;
constexpr Millis kMaxSearchMillis = 60'000;
// The rest of a line is not searched, or not shown.
constexpr std::size_t kMaxSearchedLineBytes = kMiB;
constexpr std::size_t kMaxShownLineBytes = 300;
// A larger .gitignore is not applied.
constexpr std::size_t kMaxIgnoreFileBytes = 256 * kKiB;
constexpr std::size_t kMaxTitleBytes = 200;

// It matches a relative path. As in .gitignore, a glob with no slash matches a name at any depth.
Result<Pattern> parse_glob(std::string_view glob, bool has_braces) {
  std::string source = contains(glob, "/") ? "^" : "(?:^|/)";
  if (glob.starts_with("./")) glob.remove_prefix(1);
  if (glob.starts_with('/')) glob.remove_prefix(1);
  for (int braces = 0; !glob.empty();) {
    const char next = glob[0];
    std::size_t taken = 1;
    if (glob.starts_with("**")) {
      taken = glob.starts_with("**/") ? 3 : 2;
      source += taken == 3 ? "(?:.*/)?" : ".*";
    } else if (next == '*' || next == '?') {
      source += next == '*' ? "[^/]*" : "[^/]";
    } else if (next == '[' && glob.find(']', 2) != std::string_view::npos) {
      taken = glob.find(']', 2) + 1;
      source += glob[1] == '!' ? "[^" + std::string(glob.substr(2, taken - 2))
                               : std::string(glob.substr(0, taken));
    } else if (has_braces && next == '{') {
      ++braces;
      source += "(?:";
    } else if (braces > 0 && (next == ',' || next == '}')) {
      braces -= next == '}' ? 1 : 0;
      source += next == '}' ? ')' : '|';
    } else {
      if (next == '\\' && glob.size() > 1) taken = 2;
      source += fmt::format("\\x{:02x}", static_cast<unsigned char>(glob[taken - 1]));
    }
    glob.remove_prefix(taken);
  }
  return Pattern::parse(source + "$");
}

struct Query {
  Place root;
  std::optional<Pattern> pattern;
  std::optional<Pattern> glob;
};

class Search {
 public:
  Search(const Query& query, std::stop_token stop) : query_(query), stop_(std::move(stop)) {}

  Result<std::string> run() {
    const Place& root = query_.root;
    BERTH_TRY(check_unmoved(root));
    if (io::is_folder(root.path)) {
      walk("");
    } else if (io::is_file(root.path)) {
      look_into(root.path, root.shown);
    } else {
      return not_found("file", root.shown + " is no file or folder; give the path of one");
    }
    if (stop_.stop_requested()) return fail(ErrorKind::internal, found_ + "[Stopped.]");
    if (results_ == 0) found_ = "Nothing was found.\n";
    if (unsearched_ > 0) {
      found_ +=
          fmt::format("[{} files were unreadable, or too hard for this pattern.]\n", unsearched_);
    }
    if (is_over()) found_ += "[The search ended at its limit. Narrow the pattern, path or glob.]\n";
    return found_;
  }

 private:
  // A line of a .gitignore.
  struct Rule {
    Pattern glob;
    std::size_t folder_size;  // Of the relative path to the folder that it is in.
    bool only_folders;
    bool keeps;
  };

  bool is_over() const {
    return results_ >= kMaxResults || stop_.stop_requested() || io::now().steady >= deadline_;
  }

  void add_rules(const std::string& folder) {
    const std::string path = query_.root.path + "/" + folder + ".gitignore";
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    const std::string text = io::read_file(path, kMaxIgnoreFileBytes).value_or("");
    for (std::string_view line : split_lines(text)) {
      line = trim(line);
      if (line.empty() || line.starts_with('#')) continue;
      const bool keeps = line.starts_with('!');
      const bool only_folders = line.ends_with('/');
      if (keeps) line.remove_prefix(1);
      if (only_folders) line.remove_suffix(1);
      if (auto glob = parse_glob(line, false))
        rules_.push_back({*glob, folder.size(), only_folders, keeps});
    }
  }

  bool is_ignored(std::string_view relative, bool is_folder) const {
    const auto last = std::find_if(rules_.rbegin(), rules_.rend(), [&](const Rule& rule) {
      return (is_folder || !rule.only_folders) &&
             rule.glob.is_in(relative.substr(rule.folder_size)).value_or(false);
    });
    return last != rules_.rend() && !last->keeps;
  }

  // `folder` is relative to the root, and empty or with a last slash. PATH_MAX bounds the depth.
  void walk(const std::string& folder) {
    const auto inherited = static_cast<std::ptrdiff_t>(rules_.size());
    add_rules(folder);
    for (const std::string& name : io::list_folder(query_.root.path + "/" + folder)) {
      if (is_over()) break;
      const std::string relative = folder + name;
      const std::string path = query_.root.path + "/" + relative;
      struct stat status{};
      if (name == ".git" || ::lstat(path.c_str(), &status) != 0) continue;
      if (is_ignored(relative, S_ISDIR(status.st_mode))) continue;
      if (S_ISDIR(status.st_mode)) walk(relative + "/");
      if (!S_ISREG(status.st_mode)) continue;
      const std::string& root = query_.root.shown;
      const std::string shown = root == "." ? relative : (root == "/" ? "" : root) + "/" + relative;
      if (!query_.glob || query_.glob->is_in(relative) == true ||
          query_.glob->is_in(shown) == true) {
        look_into(path, shown);
      }
    }
    rules_.erase(rules_.begin() + inherited, rules_.end());
  }

  void look_into(const std::string& path, const std::string& shown) {
    if (!query_.pattern) return add(shown);
    std::size_t number = 0;
    const auto read = read_lines(path, kMaxSearchedLineBytes, stop_, [&](std::string_view line) {
      ++number;
      const std::optional<bool> matches = query_.pattern->is_in(line);
      if (!matches) ++unsearched_;
      if (matches == true) {
        add(fmt::format("{}:{}:{}{}", shown, number, prefix_within(line, kMaxShownLineBytes),
                        line.size() > kMaxShownLineBytes ? "…" : ""));
      }
      return matches.has_value() && !is_over();
    });
    if (!read && read.error().kind != ErrorKind::unsupported) ++unsearched_;
  }

  void add(const std::string& result) {
    found_ += result + "\n";
    ++results_;
  }

  const Query& query_;
  std::stop_token stop_;
  Millis deadline_ = io::now().steady + kMaxSearchMillis;
  std::vector<Rule> rules_;
  std::string found_;
  int results_ = 0;
  int unsearched_ = 0;
};

Result<Action> prepare(const Workspace& workspace, View arguments) {
  const auto root = locate(workspace, arguments["path"].text());
  BERTH_TRY(root);
  Query query{*root};
  const std::string_view source = arguments["pattern"].text();
  const std::string_view glob = arguments["glob"].text();
  if (!source.empty()) {
    const auto pattern = Pattern::parse(source);
    BERTH_TRY(pattern);
    query.pattern = *pattern;
  }
  if (!glob.empty()) {
    const auto pattern = parse_glob(glob, true);
    if (!pattern)
      return fail(ErrorKind::invalid, "the glob is malformed; give one like src/**/*.{c,h}");
    query.glob = *pattern;
  }
  const std::string sought = headline(source.empty() ? glob : source, kMaxTitleBytes);
  return Action{
      .kind = Kind::search,
      .title = fmt::format("Search {} for {}", root->shown, sought.empty() ? "files" : sought),
      .path = root->path,
      .asks = root->outside,
      .run = [query](const Run& run) { return outcome_of(Search(query, run.stop).run()); }};
}

}  // namespace

Tool search_tool(const Workspace& workspace) {
  return {.spec = make_spec(
              "search",
              "Finds the lines that match `pattern`, as path:line:text. With no pattern it lists "
              "files. It skips links, .git, binary contents and what a .gitignore under `path` "
              "names; to search an ignored folder, give it as `path`.",
              {{"pattern", "string", "A regular expression in Perl's syntax. (?i) ignores case."},
               {"path", "string", "The folder or file to search. Default: the working folder."},
               {"glob", "string", "Only files that match this, such as *.py or src/**/*.{c,h}."}}),
          .read_only = true,
          .prepare = [&workspace](View arguments) { return prepare(workspace, arguments); }};
}

}  // namespace berth::tools
