// From a terminal's bytes to keys, and from keys to text. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "tui/layout.h"

namespace berth::tui {

// An editor refuses, whole, what would take it past this.
inline constexpr std::size_t kMaxDraftBytes = kMiB;

struct Key {
  std::string name;  // The character itself, "paste", or as in "up", "ctrl-q" and "alt-enter".
  std::string text;  // What it types, if anything.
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

// Text of several lines, with a cursor and the keys of a shell's prompt.
class Editor {
 public:
  Editor() = default;
  explicit Editor(std::string text) : text_(std::move(text)), cursor_(text_.size()) {}

  // False for a key that is not the editor's, and for Up and Down with no line to go to.
  bool press(const Key& key);

  const std::string& text() const { return text_; }
  std::string take();
  // Puts text that could not be sent before whatever was typed since.
  void put_back(std::string_view text);

  // Appends the rows around the cursor to `frame`, and puts its cursor there.
  void draw(const Style& style, std::size_t max_rows, Frame& frame) const;

 private:
  std::optional<std::size_t> destination(std::string_view key) const;
  std::size_t before(std::size_t at) const;
  std::size_t after(std::size_t at) const;
  std::size_t line_start(std::size_t at) const;
  std::size_t line_end(std::size_t at) const;
  std::size_t same_column(std::size_t start) const;
  std::string erase_to(std::size_t at);
  void insert(std::string_view text);

  std::string text_;
  std::size_t cursor_ = 0;
  std::string cut_;  // What Ctrl-Y brings back.
  bool has_refused_ = false;
};

}  // namespace berth::tui
