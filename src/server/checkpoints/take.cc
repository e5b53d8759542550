#include "checkpoints/take.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <filesystem>

#include "checkpoints/survey.h"
#include "io/file.h"
#include "io/nodes.h"

namespace berth::daemon::checkpoints {
namespace {

constexpr std::size_t kMaxLatestBytes = 256 * kMiB;
// The journal is on the same disk, and matters more.
constexpr std::uint64_t kSpareBytes = 64 * kMiB;
constexpr std::size_t kMaxNamedInNotice = 3;

// The latest checkpoint with its stamps, so that the next reads only what has changed. Its file
// has the commit and a newline, then for each entry a Packed and the path.
struct Latest {
  std::string commit;
  Entries entries;
};

struct Packed {
  std::uint64_t stamp;
  std::uint32_t path_size;
  std::uint16_t mode;
  std::uint16_t kind;
};

std::string latest_file(const Place& place) { return store_folder(place) + "/latest"; }

// One that is missing or damaged only means that all is read.
std::optional<Latest> read_latest(const Place& place) {
  const auto bytes = io::read_node(latest_file(place), io::Node::Kind::file, kMaxLatestBytes);
  const std::size_t line = bytes ? bytes->find('\n') : std::string::npos;
  if (line == std::string::npos) return std::nullopt;
  Latest latest{bytes->substr(0, line)};
  std::string_view rest = std::string_view(*bytes).substr(line + 1);
  latest.entries.reserve(rest.size() / (2 * sizeof(Packed)));
  for (Packed packed{}; rest.size() >= sizeof packed;) {
    std::memcpy(&packed, rest.data(), sizeof packed);
    if (rest.size() - sizeof packed < packed.path_size) break;
    latest.entries.push_back({std::string(rest.substr(sizeof packed, packed.path_size)),
                              static_cast<Kind>(packed.kind), packed.mode, packed.stamp});
    rest.remove_prefix(sizeof packed + packed.path_size);
  }
  return rest.empty() ? std::optional(std::move(latest)) : std::nullopt;
}

Result<> write_latest(const Place& place, const Latest& latest) {
  std::string bytes = latest.commit + '\n';
  bytes.reserve(io::size_of(latest_file(place)) + kMiB);
  for (const Entry& entry : latest.entries) {
    const Packed packed{entry.stamp, static_cast<std::uint32_t>(entry.path.size()),
                        static_cast<std::uint16_t>(entry.mode),
                        static_cast<std::uint16_t>(entry.kind)};
    bytes.append(reinterpret_cast<const char*>(&packed), sizeof packed).append(entry.path);
  }
  return io::write_file(latest_file(place), bytes);
}

// Removes from the import what is no longer so, and gives the entries that have to be put there.
std::vector<Entry*> changed_since(const Entries& earlier, Entries& entries, Import& import) {
  std::vector<Entry*> changed;
  auto old = earlier.begin();
  const auto remove_old = [&] { import.remove(stored_path(old->path, old->kind, old->mode)); };
  for (Entry& entry : entries) {
    for (; old != earlier.end() && old->path != entry.path && comes_before(old->path, entry.path);
         ++old)
      remove_old();
    if (old != earlier.end() && old->path == entry.path) {
      const bool is_same = old->stamp == entry.stamp && old->stamp != 0 &&
                           old->kind == entry.kind && old->mode == entry.mode;
      if (!is_same) remove_old();
      ++old;
      if (is_same) continue;
    }
    changed.push_back(&entry);
  }
  for (; old != earlier.end(); ++old) remove_old();
  return changed;
}

// Returns false if it has gone meanwhile.
bool put_entry(const std::string& folder, Entry& entry, Import& import) {
  Result<std::string> bytes;
  if (entry.kind == Kind::file || entry.kind == Kind::link) {
    bytes = io::read_node(folder + "/" + entry.path,
                          entry.kind == Kind::link ? io::Node::Kind::link : io::Node::Kind::file,
                          kMaxFileBytes);
  }
  if (!bytes) {
    if (bytes.error().kind == ErrorKind::not_found) return false;
    entry.kind = Kind::left_out;
    entry.mode = bytes.error().kind == ErrorKind::too_large ? kTooLarge : kUnreadable;
    entry.stamp = io::node_at(folder + "/" + entry.path).value_or(io::Node{}).stamp;
  }
  if (entry.kind == Kind::left_out) bytes = std::to_string(entry.stamp);
  import.put(stored_path(entry.path, entry.kind, entry.mode), *bytes);
  return true;
}

struct Taken {
  Latest latest;
  Repository repository;
  bool is_new = false;
};

Result<Taken> take_after(const Place& place, const Store& store,
                         const std::optional<Latest>& stored) {
  const Latest none;
  const Latest& earlier = stored ? *stored : none;
  const std::string folder = io::real_path(place.folder);
  auto found = survey(place, folder, earlier.entries);
  BERTH_TRY(found);
  Entries& entries = found->entries;
  Import import(store, earlier.commit);
  const std::vector<Entry*> changed = changed_since(earlier.entries, entries, import);
  std::uint64_t bytes = 0;
  for (const Entry* entry : changed) bytes += entry->size;
  if (bytes > 0 && io::free_bytes(store.folder()).value_or(UINT64_MAX) < bytes + kSpareBytes) {
    return fail(ErrorKind::not_stored,
                fmt::format("the disk of {} is nearly full; make room", place.paths.state));
  }
  for (Entry* entry : changed) {
    if (import.has_failed()) break;
    if (!put_entry(folder, *entry, import)) entry->path = "/";
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.path.starts_with('/'); });
  const auto commit = import.commit();
  BERTH_TRY(commit);
  return Taken{
      {*commit, std::move(entries)}, found->repository, !stored || *commit != earlier.commit};
}

Result<Taken> take_into(const Place& place, const Store& store) {
  const std::optional<Latest> stored = read_latest(place);
  auto taken = take_after(place, store, stored);
  // A damaged store must not cost every later checkpoint.
  if (!taken && taken.error().kind == ErrorKind::invalid && stored && !store.files(stored->commit))
    return take_after(place, store, std::nullopt);
  return taken;
}

std::string notice_on(const Place& place, const Entries& entries) {
  std::vector<std::string> named;
  std::size_t count = 0;
  for (const Entry& entry : entries) {
    const Version version{entry.kind, entry.mode};
    if (!version.is_left_out() || ++count > kMaxNamedInNotice) continue;
    named.push_back(fmt::format("{} ({})",
                                git::shown(entry.path.empty() ? place.folder : entry.path),
                                version.why_unknown()));
  }
  if (count == 0) return "";
  return fmt::format("Checkpoints leave out {}{}. Changes there cannot be shown or taken back.",
                     fmt::join(named, ", "), count > named.size() ? ", and more" : "");
}

Result<> give_name(const Place& place, const std::string& name, const std::string& commit) {
  return io::write_file(store_folder(place) + "/names/" + name, commit);
}

}  // namespace

Result<std::string> take(const Place& place, const std::string& name) {
  const auto store = Store::to_write(place);
  BERTH_TRY(store);
  const auto taken = take_into(place, *store);
  BERTH_TRY(taken);
  if (taken->is_new) BERTH_TRY(write_latest(place, taken->latest));
  BERTH_TRY(
      store_course(place, course_to(place, taken->repository, name.ends_with(span_of("").before))));
  if (name != kFirst && !has(place, kFirst))
    BERTH_TRY(give_name(place, kFirst, taken->latest.commit));
  BERTH_TRY(give_name(place, name, taken->latest.commit));
  store->tidy();
  return notice_on(place, taken->latest.entries);
}

Result<> name_latest(const Place& place, const std::string& name) {
  const auto commit = latest_commit(place);
  return commit ? give_name(place, name, *commit) : Result<>();
}

Result<std::string> latest_commit(const Place& place) {
  if (const auto latest = read_latest(place)) return latest->commit;
  return not_found("checkpoint", "there is no checkpoint yet");
}

bool has(const Place& place, const std::string& name) {
  return commit_named(place, name).has_value();
}

// With any scratch stores that a kill left.
Result<> forget(const io::Paths& paths, const std::string& session) {
  for (const std::string& name : io::list_folder(paths.checkpoints())) {
    if (name != session && !name.starts_with(session + ".")) continue;
    std::error_code error;
    std::filesystem::remove_all(paths.checkpoints() + "/" + name, error);
    if (error && name == session) {
      return fail(ErrorKind::internal, fmt::format("cannot remove {}/{}: {}", paths.checkpoints(),
                                                   name, error.message()));
    }
  }
  return {};
}

Result<Present> present_of(const Place& place, const Store& scratch) {
  auto taken = take_into(place, scratch);
  if (taken) return Present{taken->latest.commit, course_to(place, taken->repository, false)};
  const auto latest = taken.error().what == "folder" ? read_latest(place) : std::nullopt;
  if (!latest) return fail(taken.error());
  return Present{latest->commit, stored_course(place).value_or(Course{})};
}

}  // namespace berth::daemon::checkpoints
