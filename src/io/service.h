// What a long-running process does to itself.
#pragma once

#include <string>
#include <string_view>

namespace berth::io {

// Makes new files owner-only, raises the limit on open files, and ignores the signals of a closed
// terminal, a closed pipe and a file at its size limit.
void become_service();

// Points standard error at /dev/null, which tells the starter that all is well.
void close_stderr();

// From now on, a crash of this process appends the current crash note, if there is one, as a line
// of the file at `path`. Being killed is no crash, and appends nothing.
void record_crashes_in(const std::string& path);
// Empty for none.
void set_crash_note(std::string_view note);

int process_id();

}  // namespace berth::io
