#include "io/nodes.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>

#include "io/fd.h"

namespace berth::io {
namespace {

constexpr Millis kFineClockTick = 20;
constexpr Millis kCoarseClockTick = 2000;
// Always the same, so that a repeat takes away what a kill left.
constexpr const char* kDraftName = ".berth-restoring";
constexpr int kFolderFlags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

Node node_from(std::string name, const struct stat& facts) {
  Node node{std::move(name),
            S_ISREG(facts.st_mode)   ? Node::Kind::file
            : S_ISLNK(facts.st_mode) ? Node::Kind::link
            : S_ISDIR(facts.st_mode) ? Node::Kind::folder
                                     : Node::Kind::other,
            facts.st_mode & ALLPERMS,
            static_cast<std::uint64_t>(facts.st_size),
            {facts.st_dev, facts.st_ino}};
  for (const std::uint64_t part :
       {node.id.inode, node.size, std::uint64_t{facts.st_mode}, std::uint64_t(facts.st_mtim.tv_sec),
        std::uint64_t(facts.st_mtim.tv_nsec), std::uint64_t(facts.st_ctim.tv_sec),
        std::uint64_t(facts.st_ctim.tv_nsec)}) {
    node.stamp = (node.stamp ^ part) * 0x9E3779B97F4A7C15;
    node.stamp ^= node.stamp >> 32;
  }
  node.settles = facts.st_ctim.tv_sec * 1000 + facts.st_ctim.tv_nsec / 1'000'000 +
                 (facts.st_ctim.tv_nsec == 0 ? kCoarseClockTick : kFineClockTick);
  return node;
}

// Lets the owner write to a folder for as long as it lives.
class Writable {
 public:
  explicit Writable(int folder) : folder_(folder) {
    struct stat facts{};
    if (::fstat(folder, &facts) == 0 && (facts.st_mode & S_IWUSR) == 0 &&
        ::fchmod(folder, facts.st_mode | S_IWUSR) == 0)
      mode_ = facts.st_mode;
  }
  Writable(const Writable&) = delete;
  Writable& operator=(const Writable&) = delete;
  ~Writable() {
    if (mode_) ::fchmod(folder_, *mode_);
  }

 private:
  int folder_;
  std::optional<mode_t> mode_;
};

struct Spot {
  Fd folder;
  std::string name;
};

// Sets errno if it fails.
std::optional<Spot> spot_of(const std::string& root, std::string_view path, bool makes_folders) {
  Spot spot{Fd(::open(root.c_str(), kFolderFlags))};
  while (spot.folder) {
    const std::size_t slash = path.find('/');
    spot.name = path.substr(0, slash);
    if (spot.name.empty() || spot.name == "." || spot.name == "..") {
      errno = EINVAL;
      break;
    }
    if (slash == std::string_view::npos) return spot;
    path.remove_prefix(slash + 1);
    if (makes_folders) {
      const Writable writable(spot.folder.get());
      ::mkdirat(spot.folder.get(), spot.name.c_str(), ACCESSPERMS);
    }
    const int inner = ::openat(spot.folder.get(), spot.name.c_str(), kFolderFlags | O_NOFOLLOW);
    if (inner < 0) break;
    spot.folder = Fd(inner);
  }
  return std::nullopt;
}

bool write_draft(int folder, Node::Kind kind, std::uint32_t mode, std::string_view bytes) {
  ::unlinkat(folder, kDraftName, 0);
  if (kind == Node::Kind::link)
    return ::symlinkat(std::string(bytes).c_str(), folder, kDraftName) == 0;
  const Fd file(
      ::openat(folder, kDraftName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return file && write_all(file.get(), bytes) && ::fchmod(file.get(), mode) == 0 &&
         ::fsync(file.get()) == 0;
}

}  // namespace

std::optional<Node> node_at(const std::string& path) {
  struct stat facts{};
  if (::lstat(path.c_str(), &facts) != 0) return std::nullopt;
  return node_from(path.substr(path.rfind('/') + 1), facts);
}

Result<std::vector<Node>> nodes_in(const std::string& folder, std::size_t max_count) {
  const int fd = ::open(folder.c_str(), kFolderFlags | O_NOFOLLOW);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fd < 0 ? nullptr : ::fdopendir(fd),
                                                    &::closedir);
  if (!listing) return errno_failure("list " + folder);
  std::vector<std::string> names;
  errno = 0;
  for (const dirent* entry = nullptr; (entry = ::readdir(listing.get())) != nullptr; errno = 0) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    if (names.size() == max_count)
      return fail(ErrorKind::too_large, folder + " has too many files");
    names.emplace_back(name);
  }
  if (errno != 0) return errno_failure("list " + folder);
  // Views are quicker to sort.
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::ranges::sort(sorted);
  std::vector<Node> nodes;
  nodes.reserve(sorted.size());
  for (const std::string_view name : sorted) {
    struct stat facts{};
    if (::fstatat(fd, name.data(), &facts, AT_SYMLINK_NOFOLLOW) == 0) {
      nodes.push_back(node_from(std::string(name), facts));
    } else if (errno != ENOENT) {
      return errno_failure("list " + folder);
    }
  }
  return nodes;
}

Result<std::string> read_node(const std::string& path, Node::Kind kind, std::size_t max_bytes) {
  std::string bytes;
  if (kind == Node::Kind::link) {
    bytes.resize(PATH_MAX);
    const ssize_t size = ::readlink(path.c_str(), bytes.data(), bytes.size());
    if (size < 0) return errno_failure("read " + path);
    return bytes.substr(0, static_cast<std::size_t>(size));
  }
  const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat facts{};
  if (!file || ::fstat(file.get(), &facts) != 0) return errno_failure("read " + path);
  if (!S_ISREG(facts.st_mode)) return fail(ErrorKind::invalid, path + " is no longer a file");
  bytes.resize(std::min(static_cast<std::size_t>(facts.st_size), max_bytes) + 1);
  for (std::size_t filled = 0; filled <= max_bytes;) {
    if (filled == bytes.size()) bytes.resize(std::min(2 * filled, max_bytes + 1));
    const ssize_t size = ::read(file.get(), &bytes[filled], bytes.size() - filled);
    if (size < 0 && errno != EINTR) return errno_failure("read " + path);
    if (size == 0) {
      bytes.resize(filled);
      return bytes;
    }
    if (size > 0) filled += static_cast<std::size_t>(size);
  }
  return fail(ErrorKind::too_large, path + " is too large");
}

Result<> put_beneath(const std::string& root, const std::string& path, Node::Kind kind,
                     std::uint32_t mode, std::string_view bytes) {
  const std::string action = "write " + root + "/" + path;
  const auto spot = spot_of(root, path, true);
  if (!spot) return errno_failure(action);
  const int folder = spot->folder.get();
  const char* name = spot->name.c_str();
  const Writable writable(folder);
  if (kind == Node::Kind::folder) {
    ::mkdirat(folder, name, S_IRWXU);
    const Fd made(::openat(folder, name, kFolderFlags | O_NOFOLLOW));
    if (!made || ::fchmod(made.get(), mode) != 0) return errno_failure(action);
  } else if (!write_draft(folder, kind, mode, bytes) ||
             ::renameat(folder, kDraftName, folder, name) != 0) {
    Failure failure = errno_failure(action);
    ::unlinkat(folder, kDraftName, 0);
    return failure;
  }
  ::fsync(folder);
  return {};
}

Result<> remove_beneath(const std::string& root, const std::string& path) {
  const std::string action = "remove " + root + "/" + path;
  const auto spot = spot_of(root, path, false);
  if (!spot) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP) return {};
    return errno_failure(action);
  }
  const int folder = spot->folder.get();
  const Writable writable(folder);
  if (::unlinkat(folder, spot->name.c_str(), 0) == 0 ||
      (errno == EISDIR && ::unlinkat(folder, spot->name.c_str(), AT_REMOVEDIR) == 0)) {
    ::fsync(folder);
    return {};
  }
  if (errno == ENOENT || errno == ENOTEMPTY) return {};
  return errno_failure(action);
}

}  // namespace berth::io
