// What a long-running process does to itself.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/fd.h"

namespace berth::io {

// Raises the limit on open files, and ignores the signals of a closed terminal, a closed pipe and
// a file at its size limit. The umask stays, since agents inherit it.
void become_service();

// The calling thread keeps its share of the CPU, but gets it as soon as it wakes. What it starts
// does not.
void go_first();
// The calling thread, and what it starts, keep their share of the CPU, but no longer hold up others
// that wake for a moment.
void give_way();

// Points standard error at /dev/null, which tells the starter that all is well.
void close_stderr();

// From now on, a crash of this process appends the current crash note, if there is one, as a line
// of the file at `path`. Being killed is no crash, and appends nothing.
void record_crashes_in(const std::string& path);
// The note is "SUBJECT NUMBER", or none if `subject` is empty. Cheap enough to call for each frame.
void set_crash_note(std::string_view subject, std::uint64_t number = 0);

// Becomes readable when a name in the folder, or its own, may have come to mean another file or
// none. Empty if the kernel cannot tell.
Fd watch_names_in(const std::string& folder);

// They only keep their places under the limit on open files. None if so many cannot be had.
std::vector<Fd> spare_descriptors(std::size_t count);

int process_id();

}  // namespace berth::io
