// Files and folders. What is created here is owner-only.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "io/fd.h"

namespace berth::io {

// too_large past `max_bytes`, not_found if it does not exist.
Result<std::string> read_file(const std::string& path, std::size_t max_bytes);

// Replaces the file in one step.
Result<> write_file(const std::string& path, std::string_view bytes);

// Gives a file that is complete, and open as `file`, its final name, durably.
Result<> publish(const Fd& file, const std::string& from, const std::string& to);

// Opens it for appending, and creates it if needed.
Result<Fd> open_for_append(const std::string& path);

// Makes the folder and any that are missing above it.
Result<> make_folder(const std::string& path);

// The names in a folder, sorted; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

// Does nothing if it is not there.
void remove_file(const std::string& path);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
bool is_file(const std::string& path);
// Whether both exist and are one file or folder, however they are spelt.
bool is_same_file(const std::string& one, const std::string& other);

// With links resolved, as far as it exists.
std::string real_path(const std::string& path);

// Takes the exclusive lock on a file, creating it if needed; busy if it is held. The lock lasts
// until the last copy of the descriptor closes, in whichever process that is.
Result<Fd> try_lock(const std::string& path);

// False only if the lock is free or the file missing. The probe holds the lock for an instant, in
// which try_lock in another process fails.
bool is_locked(const std::string& path);

}  // namespace berth::io
