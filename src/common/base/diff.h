#pragma once

#include <string>
#include <string_view>

namespace berth {

// The hunks of a unified diff, with three lines of context and no file header. Texts that differ
// in too many lines to align cheaply give one hunk that replaces all that lies between.
std::string unified_diff(std::string_view before, std::string_view after);

}  // namespace berth
