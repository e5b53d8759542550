#include "checkpoints/store.h"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "base/text.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon::checkpoints {
namespace {

constexpr std::size_t kMaxBatchBytes = 16 * kMiB;
constexpr std::size_t kMaxPackFiles = 200;
constexpr const char* kEmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

std::uint32_t octal(std::string_view digits) {
  constexpr int kOctal = 8;
  std::uint32_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, kOctal);
  return value;
}

}  // namespace

std::vector<RawChange> parse_raw(std::string_view listing) {
  std::vector<RawChange> changes;
  const std::vector<std::string_view> parts = git::records(listing);
  // :MODE MODE BLOB BLOB STATUS, then a path, or two for a rename
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const auto fields = git::records(parts[at].substr(1), ' ');
    const std::string before(parts.at(++at));
    const std::string after(fields.at(4).starts_with('R') ? parts.at(++at) : parts[at]);
    changes.push_back({{before, octal(fields[0]), std::string(fields[2])},
                       {after, octal(fields[1]), std::string(fields[3])}});
  }
  return changes;
}

Result<> read_blobs(const git::Git& git, const std::vector<std::string>& blobs,
                    const std::function<void(std::size_t, std::string_view)>& take) {
  if (blobs.empty()) return {};
  io::Errand errand = git.errand({"cat-file", "--buffer", "--batch=%(objectsize)"});
  for (const std::string& blob : blobs) errand.input += blob + '\n';
  std::size_t count = 0;
  errand.on_output = [&](std::string& output) {
    std::string_view rest = output;
    for (std::size_t line = 0; (line = rest.find('\n')) != std::string_view::npos;) {
      const auto told = to_integer(rest.substr(0, line));
      const auto size = static_cast<std::size_t>(told.value_or(0));
      if (!told || rest.size() < line + size + 2) break;
      take(count++, rest.substr(line + 1, size));
      rest.remove_prefix(line + size + 2);
    }
    output.erase(0, output.size() - rest.size());
  };
  BERTH_TRY(git.run(std::move(errand)));
  if (count == blobs.size()) return {};
  return fail(ErrorKind::internal,
              fmt::format("{} has lost the object {}", git.folder(), blobs.at(count)));
}

std::string store_folder(const Place& place) {
  return place.paths.checkpoints() + "/" + place.session;
}

Result<std::string> commit_named(const Place& place, const std::string& name) {
  auto commit = io::read_file(store_folder(place) + "/names/" + name, kKiB);
  if (commit || commit.error().kind != ErrorKind::not_found) return commit;
  return not_found("checkpoint", "there is no checkpoint " + name);
}

std::string tree_of(const std::string& commit) { return commit.empty() ? kEmptyTree : commit; }

Result<Store> Store::to_write(const Place& place) {
  Store store(git::Git::sealed(place.user, store_folder(place)), false);
  BERTH_TRY(store.make());
  BERTH_TRY(io::make_folder(store.folder() + "/names"));
  for (const char* part : {"/", "/objects/pack/"}) {
    for (const std::string& name : io::list_folder(store.folder() + part)) {
      if (contains(name, "tmp") || name.starts_with("fast_import_crash") ||
          name.ends_with(".keep") || name.ends_with(".new"))
        io::remove_file(store.folder() + part + name);
    }
  }
  return store;
}

Result<Store> Store::scratch(const Place& place) {
  const std::string own = store_folder(place);
  Store store(git::Git::sealed(place.user, own + "." + io::random_uuid()), true);
  BERTH_TRY(store.make());
  BERTH_TRY(io::make_folder(store.folder() + "/objects/info"));
  BERTH_TRY(io::write_file(store.folder() + "/objects/info/alternates",
                           git::c_quoted(own + "/objects") + "\n"));
  return store;
}

Store::Store(Store&& other) noexcept
    : git_(std::move(other.git_)), is_scratch_(std::exchange(other.is_scratch_, false)) {}

Store::~Store() {
  std::error_code left_to_forget;
  if (is_scratch_) std::filesystem::remove_all(folder(), left_to_forget);
}

Result<> Store::make() const {
  if (io::exists(folder() + "/HEAD")) return {};
  BERTH_TRY(io::make_folder(folder() + "/objects/pack"));
  BERTH_TRY(io::make_folder(folder() + "/refs"));
  return io::write_file(folder() + "/HEAD", "ref: refs/heads/none\n");
}

Result<Files> Store::files(const std::string& commit) const {
  return differences("", commit).map([](auto both) { return std::move(both.second); });
}

Result<std::pair<Files, Files>> Store::differences(const std::string& before,
                                                   const std::string& after) const {
  std::pair<Files, Files> both;
  if (before == after) return both;
  const auto listing = git_.raw({"diff-tree", "-r", "-z", tree_of(before), tree_of(after)});
  BERTH_TRY(listing);
  for (const auto& [old, now] : parse_raw(*listing)) {
    if (old.mode != 0) both.first.insert(from_stored_path(old.path, old.blob));
    if (now.mode != 0) both.second.insert(from_stored_path(now.path, now.blob));
  }
  return both;
}

// A git before 2.32 refuses, and is then only slower.
void Store::tidy() const {
  if (io::list_folder(folder() + "/objects/pack").size() <= kMaxPackFiles) return;
  (void)git_.with("repack.writeBitmaps=false")
      .raw({"repack", "-d", "-q", "-n", "--geometric=2", "--window=0"});
}

void Import::put(std::string_view path, std::string_view bytes) {
  begin_commit();
  batch_ += fmt::format("M 100644 inline {}\n", git::c_quoted(path));
  append_data(bytes);
}

void Import::put_blob(std::string_view path, std::uint32_t mode, std::string_view blob) {
  begin_commit();
  batch_ += fmt::format("M {:o} {} {}\n", mode, blob, git::c_quoted(path));
}

void Import::remove(std::string_view path) {
  begin_commit();
  batch_ += fmt::format("D {}\n", git::c_quoted(path));
}

Result<std::string> Import::commit() {
  flush();
  return outcome_.map([this] { return commit_; });
}

void Import::add_blob(std::string_view bytes) {
  if (batch_.size() > kMaxBatchBytes) flush();
  batch_ += "blob\nmark :1\n";
  append_data(bytes);
  batch_ += "get-mark :1\n";
}

Result<std::vector<std::string>> Import::blobs() {
  flush();
  return outcome_.map([this] { return blobs_; });
}

void Import::begin_commit() {
  if (batch_.size() > kMaxBatchBytes) flush();
  if (std::exchange(is_commit_, true)) return;
  batch_ = "commit refs/heads/none\nmark :1\ncommitter berth <> 0 +0000\ndata 0\n";
  if (!commit_.empty()) batch_ += fmt::format("from {}\n", commit_);
}

void Import::append_data(std::string_view bytes) {
  batch_.append(fmt::format("data {}\n", bytes.size())).append(bytes).append("\n");
}

void Import::flush() {
  const bool is_commit = std::exchange(is_commit_, false);
  std::string batch = std::exchange(batch_, {});
  if (batch.empty() || !outcome_) return;
  // The reset keeps it from writing the ref.
  if (is_commit) batch += "\nget-mark :1\nreset refs/heads/none\n\n";
  batch += "done\n";
  const auto ids = git_({"fast-import", "--quiet", "--done", "--depth=0"}, std::move(batch));
  if (!ids) {
    outcome_ = fail(ids.error());
  } else if (is_commit) {
    commit_ = *ids;
  } else {
    for (const std::string_view id : git::records(*ids, '\n')) blobs_.emplace_back(id);
  }
}

}  // namespace berth::daemon::checkpoints
