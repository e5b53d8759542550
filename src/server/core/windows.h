// Fits the text that an agent sends for a tool's output to the text that is known of it.
//
// The agent may send only a window on the end of the output. Around that it may put a head, such as
// a note on what it left out, and a foot, such as a closing fence, a status line or half a
// character.
#pragma once

#include <optional>
#include <string_view>

namespace berth::core {

inline constexpr std::size_t kMaxFootBytes = 256;

// The output is the first `kept` bytes of the known text, and then the window from `from` on.
struct Splice {
  std::size_t kept = 0;
  std::size_t from = 0;
  bool slides = false;                  // The window lacks the start of the output.
  std::optional<std::string_view> gap;  // Some output was never sent. This marks the place.
};

struct Known {
  std::string_view text;
  std::size_t earlier_bytes = 0;  // That came before `text`.
  bool slides = false;
  bool may_have_foot = true;
};

Splice splice_of(const Known& known, std::string_view window);

}  // namespace berth::core
