#pragma once

#include <string>
#include <string_view>

namespace berth {

// 8-4-4-4-12 hexadecimal digits, in either case.
bool is_uuid(std::string_view text);

// A version 5 UUID: equal for equal text, and no way back to it.
std::string fingerprint(std::string_view text);

}  // namespace berth
