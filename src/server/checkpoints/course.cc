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
// One would not do, since the same move can be made twice in a second.
constexpr std::size_t kSeenEntries = 8;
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

// One on each line, since the course was last carried on.
std::string commits_made(const git::Git& git, Course& course, const std::string& head) {
  const std::string newest = reflog_of(git, kSeenEntries);
  if (newest.empty())
    return head == course.repository.head ? "" : commits_only_here(git, course, head);
  if (newest == course.seen) return "";
  std::string reflog = reflog_of(git, kMaxOwnCommits);
  if (const std::string seen = std::exchange(course.seen, newest); !seen.empty())
    reflog.resize(std::min(reflog.rfind(seen), reflog.size()));
  std::string commits;
  for (const std::string_view entry : git::records(reflog, '\n')) {
    if (!is_move(entry.substr(entry.find('\t') + 1)))
      commits.append(entry.substr(0, entry.find(' '))).append("\n");
  }
  return commits;
}

void add_own_commits(const git::Git& git, Course& course, const std::string& head, bool was_idle) {
  const std::string made = commits_made(git, course, head);
  if (made.empty()) return;
  // What a person commits to another branch between two turns is not the session's.
  const std::string aside =
      was_idle ? git.raw({"rev-list", "--stdin", "^" + head}, made).value_or("") : "";
  for (const std::string_view commit : git::records(made, '\n')) {
    if (course.own.size() < kMaxOwnCommits && !contains(aside, commit))
      course.own.emplace_back(commit);
  }
}

}  // namespace

std::optional<Course> stored_course(const Place& place) {
  auto course = io::read_file(course_file(place), kMaxCourseBytes).and_then(parse_as<Course>);
  return course ? std::optional(std::move(*course)) : std::nullopt;
}

Course course_to(const Place& place, const Repository& repository, bool was_idle) {
  const git::Git git = reading_git(place.user, repository.top);
  std::optional<Course> course = stored_course(place);
  if (!course && place.start.empty())
    return {repository, repository.head,
            repository.head.empty() ? "" : reflog_of(git, kSeenEntries)};
  if (!course) {
    course = Course{.start = place.start};
    was_idle = false;
  }
  if (!repository.head.empty()) add_own_commits(git, *course, repository.head, was_idle);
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
