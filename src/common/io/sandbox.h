// What Linux offers for confining a program.
#pragma once

#include <optional>
#include <string>

#include "io/fd.h"

namespace berth::io {

// Never on the user's PATH, where a confined program may be able to write.
std::optional<std::string> find_system_program(const std::string& name);

// Whether this user may make the namespaces that bubblewrap needs.
bool has_namespaces();

// A file for bubblewrap's --seccomp. It keeps a program from Unix sockets, through which it could
// have others act for it.
Result<Fd> socket_filter();

// Overwrites the values of the variables that `is_secret` names, and keeps the user's other
// processes from this one's memory.
void conceal(bool (*is_secret)(const std::string& name));

bool is_root();

}  // namespace berth::io
