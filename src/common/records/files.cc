#include "records/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "base/text.h"
#include "io/file.h"
#include "io/identity.h"
#include "records/reader.h"

namespace berth::records {
namespace {

constexpr std::size_t kMaxDecompressedBytes = 8 * kMaxConversationBytes;
// File times and process times come from different clocks.
constexpr Millis kClockSlackMillis = 2000;

// `on_block` returns whether it wants another.
Result<> each_block(const std::string& path, std::size_t begin, std::size_t end,
                    const std::function<bool(std::string_view)>& on_block,
                    Form form = Form::content) {
  auto reader = Reader::open(path, begin, form);
  BERTH_TRY(reader);
  while (begin < end) {
    const auto block = reader->next(end - begin);
    BERTH_TRY(block);
    if (block->empty() || !on_block(*block)) break;
    begin += block->size();
  }
  return {};
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

Result<> sync_folder(const std::string& path) {
  const io::Fd fd(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd || ::fsync(fd.get()) != 0) return io::errno_failure("sync the folder " + path);
  return {};
}

Result<> make_lasting_folder(const std::string& path) {
  if (path.empty() || io::is_folder(path)) return {};
  const std::string above = folder_of(path);
  if (above != path) BERTH_TRY(make_lasting_folder(above));
  BERTH_TRY(io::make_folder(path));
  return sync_folder(path + "/..");
}

Result<> write_draft(const std::string& from, const std::string& draft, std::size_t bytes,
                     Form form) {
  io::remove_file(draft);
  const auto fd = io::open_for_append(draft);
  BERTH_TRY(fd);
  bool is_written = true;
  BERTH_TRY(each_block(
      from, 0, bytes,
      [&](std::string_view block) {
        return is_written = io::write_all(fd->get(), block).has_value();
      },
      form));
  if (!is_written || ::fsync(fd->get()) != 0) return io::errno_failure("write " + draft);
  return {};
}

}  // namespace

std::optional<FileFacts> facts_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileFacts{static_cast<std::size_t>(status.st_size),
                   (status.st_mtim.tv_sec * 1000) + (status.st_mtim.tv_nsec / 1'000'000)};
}

Result<std::size_t> content_bytes(const std::string& path) {
  const auto facts = facts_of(path);
  if (!facts || !is_compressed(path)) return facts.value_or(FileFacts{}).size;
  std::size_t bytes = 0;
  BERTH_TRY(each_block(path, 0, kWholeFile, [&](std::string_view block) {
    bytes += block.size();
    return bytes <= kMaxDecompressedBytes;
  }));
  if (bytes > kMaxDecompressedBytes) BERTH_TRY(check_size(path, bytes));
  return bytes;
}

Result<> each_record(const std::string& path, std::size_t begin, std::size_t end,
                     const OnRecord& on_record) {
  std::string line;
  bool wants_more = true;
  const auto end_line = [&] {
    if (line.starts_with('{') && line.size() <= kMaxFrameBytes) {
      if (const auto record = parse_json(line)) wants_more = on_record(*record);
    }
    line.clear();
  };
  BERTH_TRY(each_block(path, begin, end, [&](std::string_view block) {
    while (wants_more) {
      const std::size_t newline = block.find('\n');
      if (line.size() <= kMaxFrameBytes) line.append(block.substr(0, newline));
      if (newline == std::string_view::npos) break;
      end_line();
      block.remove_prefix(newline + 1);
    }
    return wants_more;
  }));
  end_line();
  return {};
}

void peek_at_start(const std::string& path, const OnRecord& on_record) {
  std::ignore = each_record(path, 0, kMaxPeekBytes, on_record);
}

void peek_at_end(const std::string& path, std::size_t max_bytes, const OnRecord& on_record) {
  const std::size_t size = facts_of(path).value_or(FileFacts{}).size;
  std::ignore = each_record(path, size - std::min(size, max_bytes), size, on_record);
}

Result<> check_size(const std::string& path, std::size_t bytes) {
  if (bytes <= kMaxConversationBytes) return {};
  return fail(ErrorKind::too_large,
              fmt::format("the conversation in {} is larger than the {} MiB that berth reads; "
                          "continue it in the agent's own CLI",
                          path, kMaxConversationBytes / kMiB));
}

bool start_alike(const std::string& a, const std::string& b, std::size_t bytes) {
  auto reader = Reader::open(b);
  if (!reader) return bytes == 0;
  std::size_t alike = 0;
  const auto read = each_block(a, 0, bytes, [&](std::string_view block) {
    while (!block.empty()) {
      const std::string_view other = reader->next(block.size()).value_or("");
      if (other.empty() || !block.starts_with(other)) return false;
      block.remove_prefix(other.size());
      alike += other.size();
    }
    return true;
  });
  return read && alike == bytes;
}

Result<> move_file(const std::string& from, const std::string& to) {
  BERTH_TRY(make_lasting_folder(folder_of(to)));
  if (std::rename(from.c_str(), to.c_str()) != 0) return io::errno_failure("replace " + to);
  return sync_folder(folder_of(to));
}

Result<> copy_file(const std::string& from, const std::string& to, std::size_t bytes) {
  BERTH_TRY(make_lasting_folder(folder_of(to)));
  // The name is fixed, so that a repeat after a crash leaves no draft behind.
  const std::string draft = to + ".draft";
  const Form form = is_compressed(to) ? Form::raw : Form::content;
  auto copied =
      write_draft(from, draft, bytes, form).and_then([&] { return move_file(draft, to); });
  if (!copied) io::remove_file(draft);
  return copied;
}

Result<> copy_records(const std::string& from, const std::string& to, std::size_t bytes) {
  if (const auto old = facts_of(to); old && !start_alike(from, to, old->size)) {
    BERTH_TRY(copy_file(to, to + ".replaced"));
  }
  return copy_file(from, to, bytes);
}

Result<> copy_folder(const std::string& from, const std::string& to,
                     const std::function<bool(std::string_view name)>& is_wanted) {
  struct stat status{};
  if (::lstat(from.c_str(), &status) != 0) return {};
  if (S_ISREG(status.st_mode)) {
    const auto size = static_cast<std::size_t>(status.st_size);
    const auto old = facts_of(to);
    return old && old->size == size && start_alike(from, to, size) ? Result<>()
                                                                   : copy_file(from, to);
  }
  if (!S_ISDIR(status.st_mode)) return {};
  for (const std::string& name : io::list_folder(from)) {
    if (!is_wanted(name)) continue;
    BERTH_TRY(
        copy_folder(fmt::format("{}/{}", from, name), fmt::format("{}/{}", to, name), is_wanted));
  }
  return {};
}

bool is_writer_alive(const std::string& path, std::optional<std::int64_t> pid,
                     std::optional<std::int64_t> start_ticks) {
  const auto facts = facts_of(path);
  const auto process = std::in_range<pid_t>(pid.value_or(0))
                           ? io::Process::read(static_cast<pid_t>(pid.value_or(0)))
                           : std::nullopt;
  if (!facts || !process || process->dead) return false;
  // A process that is younger than the file has only inherited the number.
  return start_ticks ? process->started == start_ticks
                     : process->start_time() <= facts->changed + kClockSlackMillis;
}

}  // namespace berth::records
