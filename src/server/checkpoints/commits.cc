#include "checkpoints/commits.h"

#include <sys/stat.h>

#include <set>

#include "base/text.h"
#include "io/file.h"

namespace berth::daemon::checkpoints {
namespace {

// Where a worktree has gone, the main checkout has much the same attributes.
git::Git git_on(const git::User& user, const Repository& repository) {
  const std::string& common = repository.common_dir;
  if (io::exists(repository.top + "/.git")) return reading_git(user, repository.top);
  if (common.ends_with("/.git")) return reading_git(user, common.substr(0, common.rfind('/') + 1));
  return git::Git::of_repository(user, common);
}

bool is_same_content(const std::optional<Version>& one, const std::optional<Version>& other) {
  return one && other ? one->kind == other->kind && one->blob == other->blob : !one && !other;
}

// Those of `paths` that a checkout may write otherwise than their blobs are.
Result<std::set<std::string>> converted_among(const git::Git& git,
                                              const std::vector<std::string>& paths) {
  if (git({"config", "--type=bool", "core.autocrlf"}) == "true" ||
      git({"config", "core.eol"}) == "crlf")
    return std::set(paths.begin(), paths.end());
  std::string input;
  for (const std::string& path : paths) input += path + '\0';
  const auto told = git.raw(
      {"check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", "eol"}, input);
  BERTH_TRY(told);
  std::set<std::string> converted;
  const auto parts = git::records(*told);
  for (std::size_t at = 0; at + 2 < parts.size(); at += 3) {
    if (!is_one_of(parts[at + 2], {"unspecified", "unset", "lf"})) converted.emplace(parts[at]);
  }
  return converted;
}

}  // namespace

Commits::Commits(const git::User& user, const Repository& repository, const Store& scratch)
    : git_(git_on(user, repository)), prefix_(repository.prefix), store_(scratch) {}

Result<std::string> Commits::tree(const std::string& commit) const {
  return commit.empty() ? git_({"hash-object", "-t", "tree", "--stdin"}) : commit;
}

Result<std::vector<RawChange>> Commits::changes(git::Git::Words words) const {
  words.insert(words.begin() + 1, {"-r", "-z", "--no-renames", "--ignore-submodules"});
  words.emplace_back("--");
  const auto listing = git_.raw(std::move(words));
  BERTH_TRY(listing);
  std::vector<RawChange> all = parse_raw(*listing);
  std::erase_if(all, [this](const RawChange& one) { return !one.after.path.starts_with(prefix_); });
  return all;
}

Result<Files> Commits::fetch(const std::vector<RawChange>& changes, Side RawChange::* side) const {
  std::vector<const Side*> wanted;
  std::vector<std::string> paths;
  for (const RawChange& change : changes) {
    const Side& one = change.*side;
    if (S_ISREG(one.mode) || S_ISLNK(one.mode)) paths.push_back(wanted.emplace_back(&one)->path);
  }
  if (wanted.empty()) return {};
  const auto converted = converted_among(git_, paths);
  BERTH_TRY(converted);
  Import import(store_);
  std::vector<const Side*> imported;
  std::vector<const Side*> plain;
  std::vector<std::string> blobs;
  for (const Side* one : wanted) {
    if (S_ISREG(one->mode) && converted->contains(one->path)) {
      // With --batch, git would give the size from before the filters.
      if (const auto bytes =
              git_.raw({"cat-file", "--filters", "--path=" + one->path, one->blob})) {
        import.add_blob(*bytes);
        imported.push_back(one);
        continue;
      }
    }
    blobs.push_back(plain.emplace_back(one)->blob);
  }
  BERTH_TRY(read_blobs(git_, blobs, [&](std::size_t index, std::string_view bytes) {
    import.add_blob(bytes);
    imported.push_back(plain[index]);
  }));
  const auto ids = import.blobs();
  BERTH_TRY(ids);
  Files files;
  for (std::size_t index = 0; index < imported.size(); ++index) {
    const std::uint32_t mode = imported[index]->mode;
    files.emplace(
        imported[index]->path.substr(prefix_.size()),
        Version{S_ISLNK(mode) ? Kind::link : Kind::file, mode & ALLPERMS, ids->at(index)});
  }
  return files;
}

Result<std::pair<Files, Files>> Commits::differences(const std::string& before,
                                                     const std::string& after) const {
  const auto changed = tree(before).and_then(
      [&](const std::string& from) { return changes({"diff-tree", from, after}); });
  BERTH_TRY(changed);
  auto old = fetch(*changed, &RawChange::before);
  BERTH_TRY(old);
  auto now = fetch(*changed, &RawChange::after);
  BERTH_TRY(now);
  return std::pair(std::move(*old), std::move(*now));
}

Result<Files> Commits::files_at(const std::string& commit, Files present) const {
  const auto untracked = git_.raw({"ls-files", "-z", "--others", "--exclude-standard"});
  BERTH_TRY(untracked);
  for (std::string_view path : git::records(*untracked)) {
    if (!path.starts_with(prefix_)) continue;
    path.remove_prefix(prefix_.size());
    // A nested repository is listed as one folder.
    for (auto at = present.lower_bound(path);
         at != present.end() &&
         (path.ends_with('/') ? at->first.starts_with(path) : at->first == path);)
      at = present.erase(at);
  }
  const auto changed =
      tree(commit).and_then([&](const std::string& from) { return changes({"diff-index", from}); });
  BERTH_TRY(changed);
  for (const RawChange& change : *changed) present.erase(change.after.path.substr(prefix_.size()));
  auto old = fetch(*changed, &RawChange::before);
  BERTH_TRY(old);
  present.merge(*old);
  return present;
}

// Where they conflict, or are not text, it is theirs.
Result<std::string> Commits::merge(const Version& ancestor, const Version& ours,
                                   const Version& theirs) const {
  Result<> written;
  BERTH_TRY(read_blobs(store_.git(), {ours.blob, ancestor.blob, theirs.blob},
                       [&](std::size_t index, std::string_view bytes) {
                         const std::string path = store_.folder() + "/" + std::to_string(index);
                         if (written) written = io::write_file(path, bytes);
                       }));
  BERTH_TRY(written);
  const auto merged = store_.git().raw({"merge-file", "--stdout", "--theirs", "0", "1", "2"});
  if (!merged) return theirs.blob;
  return store_.git()({"hash-object", "-w", "--stdin"}, *merged);
}

Result<Files> Commits::with_arrivals(const Course& course, Files base, const Files& present) const {
  const auto arrivals = arrivals_in(git_, course);
  BERTH_TRY(arrivals);
  if (arrivals->empty()) return base;
  const bool is_sparse = git_({"config", "--type=bool", "core.sparseCheckout"}) == "true" ||
                         git_.folder() != course.repository.top;
  for (const Arrival& arrival : *arrivals) {
    const auto both = differences(arrival.from, arrival.to);
    BERTH_TRY(both);
    Files paths = both->first;
    paths.insert(both->second.begin(), both->second.end());
    for (const auto& [path, unused] : paths) {
      const auto ancestor = version_in(both->first, path);
      const auto ours = version_in(base, path);
      auto theirs = version_in(both->second, path);
      if (unknown_at(path, base, present) != nullptr ||
          (is_sparse && !ours && !present.contains(path)))
        continue;
      if (!theirs) {
        base.erase(path);
        continue;
      }
      if (ours && ancestor && ours->kind == Kind::file && theirs->kind == Kind::file) {
        if (ancestor->mode == theirs->mode) theirs->mode = ours->mode;
        if (!is_same_content(ours, ancestor) && !is_same_content(ours, theirs)) {
          BERTH_TRY(merge(*ancestor, *ours, *theirs).map([&](std::string blob) {
            theirs->blob = std::move(blob);
          }));
        }
      }
      base.insert_or_assign(path, *theirs);
    }
  }
  return base;
}

}  // namespace berth::daemon::checkpoints
