// Reading and copying the files that agents append to, none of which need fit in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "base/json.h"
#include "base/limits.h"
#include "base/time.h"

namespace berth::records {

inline constexpr std::size_t kWholeFile = std::numeric_limits<std::size_t>::max();
// Reading a larger conversation is refused as too_large. It can still be listed and carried.
inline constexpr std::size_t kMaxConversationBytes = 512 * kMiB;
// A listing looks no further for the first message.
inline constexpr std::size_t kMaxPeekBytes = 4 * kMiB;

struct FileFacts {
  std::size_t size = 0;
  Millis changed = 0;
};

// Nothing unless it is a regular file.
std::optional<FileFacts> facts_of(const std::string& path);
// Of its content, which is what all offsets below count (see reader.h). 0 if there is no such file.
Result<std::size_t> content_bytes(const std::string& path);

// Returns whether it wants another.
using OnRecord = std::function<bool(View record)>;

// Gives each line from byte `begin` to `end` that is a JSON object of at most kMaxFrameBytes.
Result<> each_record(const std::string& path, std::size_t begin, std::size_t end,
                     const OnRecord& on_record);
// For what is nice to have: a file that cannot be read has no records.
void peek_at_start(const std::string& path, const OnRecord& on_record);
void peek_at_end(const std::string& path, std::size_t max_bytes, const OnRecord& on_record);

// too_large past kMaxConversationBytes.
Result<> check_size(const std::string& path, std::size_t bytes);

// Whether both files have `bytes` bytes or more, and agree in those.
bool start_alike(const std::string& a, const std::string& b, std::size_t bytes);

// Replaces `to` in one step with the first `bytes` of `from`, and makes its folder if needed.
// A compressed file stays so only under a name that says it is.
Result<> copy_file(const std::string& from, const std::string& to, std::size_t bytes = kWholeFile);
// Likewise. But if `to` has records that the copy lacks, it is kept as `<to>.replaced`.
Result<> copy_records(const std::string& from, const std::string& to,
                      std::size_t bytes = kWholeFile);
// Copies the regular files below `from` whose names are wanted. It follows no link.
Result<> copy_folder(const std::string& from, const std::string& to,
                     const std::function<bool(std::string_view name)>& is_wanted);
Result<> move_file(const std::string& from, const std::string& to);

// Whether the process that wrote the file `path` still runs as `pid`. `start_ticks`, if the file
// gives it, is when that started, as in /proc.
bool is_writer_alive(const std::string& path, std::optional<std::int64_t> pid,
                     std::optional<std::int64_t> start_ticks = {});

}  // namespace berth::records
