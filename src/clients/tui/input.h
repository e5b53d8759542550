// From a terminal's bytes to keys. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"

namespace berth::tui {

// An editor refuses, whole, what would take it past this.
inline constexpr std::size_t kMaxDraftBytes = kMiB;

inline bool continues_a_character(char byte) { return (byte & 0xC0) == 0x80; }

struct Key {
  std::string name;       // The character itself, "paste", or as in "up", "ctrl-q" and "alt-enter".
  std::string text;       // What it types, if anything.
  bool is_wheel = false;  // An arrow that the mouse made.
};

// The bytes may be split anywhere. Sequences that it does not know are dropped.
class KeyDecoder {
 public:
  std::vector<Key> feed(std::string_view bytes);

  // Esc is also how a sequence starts, and only silence tells them apart.
  bool holds_escape() const { return !paste_ && pending_ == "\x1b"; }
  Key take_escape();

 private:
  // Each gives the number of bytes that it used, or 0 if it needs more.
  std::size_t decode(std::string_view bytes, std::vector<Key>& keys);
  std::size_t decode_paste(std::string_view bytes, std::vector<Key>& keys);

  std::string pending_;
  std::optional<std::string> paste_;  // It stops growing once no editor would take it.
};

}  // namespace berth::tui
