#include "io/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "base/limits.h"

namespace berth::io {
namespace {

Result<Fd> open_file(const std::string& path, int flags) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR));
  if (!fd) return errno_failure("open " + path);
  return fd;
}

mode_t mode_of(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

}  // namespace

Result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  // Without O_NONBLOCK, a FIFO in the file's place would hang the caller.
  const auto fd = open_file(path, O_RDONLY | O_NONBLOCK);
  BERTH_TRY(fd);
  std::string bytes;
  std::array<char, 16 * kKiB> block{};
  struct stat status{};
  const bool is_too_large = ::fstat(fd->get(), &status) == 0 && S_ISREG(status.st_mode) &&
                            static_cast<std::size_t>(status.st_size) > max_bytes;
  while (!is_too_large && bytes.size() <= max_bytes) {
    const ssize_t size = ::read(fd->get(), block.data(), block.size());
    if (size == 0) return bytes;
    if (size > 0) {
      bytes.append(block.data(), static_cast<std::size_t>(size));
    } else if (errno != EINTR) {
      return errno_failure("read " + path);
    }
  }
  return fail(ErrorKind::too_large,
              path + " is larger than the limit of " + std::to_string(max_bytes) + " bytes");
}

Result<> write_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + "." + std::to_string(::getpid()) + ".new";
  const auto fd = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  BERTH_TRY(fd);
  if (write_all(fd->get(), bytes) && ::fsync(fd->get()) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0) {
    return {};
  }
  Failure failure = errno_failure("write " + path);
  remove_file(draft);
  return failure;
}

Result<> publish(const Fd& file, const std::string& from, const std::string& to) {
  if (::fsync(file.get()) != 0 || ::rename(from.c_str(), to.c_str()) != 0)
    return errno_failure("write " + to);
  const Fd folder(::open(to.substr(0, to.rfind('/') + 1).c_str(), O_RDONLY | O_CLOEXEC));
  ::fsync(folder.get());
  return {};
}

Result<Fd> open_for_append(const std::string& path) {
  return open_file(path, O_WRONLY | O_CREAT | O_APPEND);
}

Result<> make_folder(const std::string& path) {
  if (is_folder(path)) return {};
  if (const std::size_t slash = path.rfind('/'); slash != std::string::npos && slash > 0) {
    BERTH_TRY(make_folder(path.substr(0, slash)));
  }
  if (::mkdir(path.c_str(), S_IRWXU) != 0 && !(errno == EEXIST && is_folder(path))) {
    return errno_failure("make the folder " + path);
  }
  return {};
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), &::closedir);
  if (!folder) return names;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

void remove_file(const std::string& path) { ::unlink(path.c_str()); }

bool exists(const std::string& path) { return mode_of(path) != 0; }
bool is_folder(const std::string& path) { return S_ISDIR(mode_of(path)); }
bool is_file(const std::string& path) { return S_ISREG(mode_of(path)); }

bool is_same_file(const std::string& one, const std::string& other) {
  struct stat first{};
  struct stat second{};
  return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(path, error);
  return error ? path : real.string();
}

Result<Fd> try_lock(const std::string& path) {
  auto fd = open_file(path, O_RDWR | O_CREAT);
  BERTH_TRY(fd);
  if (::flock(fd->get(), LOCK_EX | LOCK_NB) == 0) return fd;
  if (errno == EWOULDBLOCK) return fail(ErrorKind::busy, path + " is locked by another process");
  return errno_failure("lock " + path);
}

bool is_locked(const std::string& path) {
  const auto fd = open_file(path, O_RDONLY);
  if (!fd) return fd.error().kind != ErrorKind::not_found;
  return ::flock(fd->get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace berth::io
