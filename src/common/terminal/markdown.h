#pragma once

#include <string_view>

#include "terminal/layout.h"

namespace berth {

// The text may end anywhere, as it does while it streams.
Lines render_markdown(const Style& style, std::string_view text);

}  // namespace berth
