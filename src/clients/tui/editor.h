// From keys to text. No I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "terminal/layout.h"
#include "tui/input.h"

namespace berth::tui {

// Text of several lines, with a cursor and the keys of a shell's prompt.
class Editor {
 public:
  Editor() = default;
  explicit Editor(std::string text) : text_(std::move(text)), cursor_(text_.size()) {}

  // False for a key that is not the editor's, and for Up and Down with no line to go to.
  bool press(const Key& key);

  const std::string& text() const { return text_; }
  std::string take();
  std::string_view before_cursor() const { return std::string_view(text_).substr(0, cursor_); }
  // Puts `text` in place of the `bytes` before the cursor.
  void replace(std::size_t bytes, std::string_view text);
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
