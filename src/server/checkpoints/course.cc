#include "checkpoints/course.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "checkpoints/store.h"
#include "io/file.h"

namespace berth::daemon::checkpoints {
namespace {

constexpr std::size_t kMaxCourseBytes = 16 * kMiB;
constexpr std::size_t kMaxOwnCommits = 100'000;
constexpr std::size_t kMaxMergeBaseCandidates = 1000;

std::string course_file(const Place& place) { return store_folder(place) + "/course"; }

// Newest first: the commit, its time, a tab and the message.
std::string reflog_of(const git::Git& git, std::size_t max_count) {
  return git
      .raw({"log", "--walk-reflogs", "--no-show-signature", "--date=unix",
            "--max-count=" + std::to_string(max_count), "--format=%H %gd%x09%gs", "HEAD", "--"})
      .map(repair_utf8)
      .value_or("");
}

// Whether HEAD only went to a commit that there was already. What is not known to is taken to have
// made one, so that a doubt never hides the session's work.
bool is_move(std::string_view message) {
  const std::string_view action = message.substr(0, message.find(": "));
  const std::string rest = to_lower(message.substr(std::min(action.size() + 2, message.size())));
  if (is_one_of(to_lower(action),
                {"checkout", "reset", "clone", "branch", "initial pull", "rebase finished"}))
    return true;
  for (const char* stage : {"(start)", "(finish)", "(abort)", "(reset)"}) {
    if (action.ends_with(stage)) return true;
  }
  const bool brings_in =
      action.starts_with("merge") || action.starts_with("pull") || action.starts_with("rebase");
  return brings_in && !action.ends_with(')') &&
         (rest.starts_with("fast-forward") || rest.starts_with("checkout "));
}

// With no reflog, the session's own are those that no other branch has.
std::string commits_only_here(const git::Git& git, const Course& course, const std::string& head) {
  const std::string branch = git.branch();
  git::Git::Words words{
      "rev-list", head, "--not", "--exclude=" + branch, "--branches", "--exclude=*/" + branch,
      "--remotes"};
  if (!course.repository.head.empty()) words.push_back(course.repository.head);
  if (!branch.empty()) {
    // Nor does it count what a pull brought, which its upstream has.
    if (const auto upstream = git.commit("@{upstream}")) words.push_back(*upstream);
  }
  return git.raw(std::move(words)).value_or("");
}

void add_own_commits(const git::Git& git, Course& course, const std::string& head) {
  const std::string reflog = reflog_of(git, kMaxOwnCommits);
  std::vector<std::string_view> entries = git::records(reflog, '\n');
  if (entries.empty()) {
    const std::string commits = commits_only_here(git, course, head);
    for (const std::string_view commit : git::records(commits, '\n'))
      course.own.emplace_back(commit);
  } else {
    const auto seen = std::find(entries.rbegin(), entries.rend(), course.seen);
    course.seen = entries.front();
    if (seen != entries.rend()) entries.erase(std::prev(seen.base()), entries.end());
  }
  for (const std::string_view entry : entries) {
    if (!is_move(entry.substr(entry.find('\t') + 1)))
      course.own.emplace_back(entry.substr(0, entry.find(' ')));
  }
  course.own.resize(std::min(course.own.size(), kMaxOwnCommits));
}

}  // namespace

std::optional<Course> stored_course(const Place& place) {
  auto course = io::read_file(course_file(place), kMaxCourseBytes).and_then(parse_as<Course>);
  return course ? std::optional(std::move(*course)) : std::nullopt;
}

Course course_to(const Place& place, const Repository& repository) {
  const git::Git git = reading_git(place.user, repository.top);
  std::optional<Course> course = stored_course(place);
  if (!course && place.start.empty()) {
    const std::string newest = repository.head.empty() ? "" : reflog_of(git, 1);
    return {repository, repository.head, newest.substr(0, newest.find('\n'))};
  }
  if (!course) course = Course{.start = place.start};
  if (!repository.head.empty() && repository.head != course->repository.head)
    add_own_commits(git, *course, repository.head);
  course->repository = repository;
  return *course;
}

Result<> store_course(const Place& place, const Course& course) {
  const std::string text = print_json(encode(course));
  if (io::read_file(course_file(place), kMaxCourseBytes) == text) return {};
  return io::write_file(course_file(place), text);
}

Result<std::vector<Arrival>> arrivals_in(const git::Git& git, const Course& course) {
  const Repository& now = course.repository;
  std::vector<Arrival> arrivals;
  if (now.head.empty() || (now.head == course.start && now.merge_head.empty())) return arrivals;
  git::Git::Words words{"rev-list", "--topo-order", "--reverse", "--parents", now.head};
  if (!now.merge_head.empty()) words.push_back(now.merge_head);
  if (!course.start.empty()) words.push_back("^" + course.start);
  words.emplace_back("--");
  const auto listing = git.raw(std::move(words));
  BERTH_TRY(listing);
  const std::set<std::string_view> own(course.own.begin(), course.own.end());
  // A stretch ends at HEAD, or where a commit of the session's goes on from it.
  std::set<std::string_view> ends{now.head, now.merge_head};
  std::vector<std::string_view> commits;
  for (const std::string_view line : git::records(*listing, '\n')) {
    const auto family = git::records(line, ' ');
    if (own.contains(commits.emplace_back(family.at(0)))) ends.insert(family.begin(), family.end());
  }
  std::vector<std::string> settled;
  if (!course.start.empty()) settled.push_back(course.start);
  for (const std::string_view commit : commits) {
    if (!ends.contains(commit)) continue;
    if (!own.contains(commit)) {
      git::Git::Words ask{"merge-base", std::string(commit)};
      ask.insert(ask.end(), settled.begin(), settled.end());
      arrivals.push_back({git(std::move(ask)).value_or(""), std::string(commit)});
    }
    settled.emplace_back(commit);
    if (settled.size() > kMaxMergeBaseCandidates) settled.erase(settled.begin() + 1);
  }
  return arrivals;
}

}  // namespace berth::daemon::checkpoints
