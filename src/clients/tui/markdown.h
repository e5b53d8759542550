#pragma once

#include <string_view>

#include "tui/layout.h"

namespace berth::tui {

// The text may end anywhere, as it does while it streams.
Lines render_markdown(const Style& style, std::string_view text);

}  // namespace berth::tui
