// Text for a terminal. Whatever an agent or a user wrote passes through `visible` or `one_line`
// before it is printed, so that it can neither drive the terminal nor hide part of itself.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth {

// Spells out what Unicode gives no glyph, as in \x1b, \r and \u202e: controls, formats, ignorable
// and unassigned codes, and every blank but the space. Newlines and tabs stay.
std::string visible(std::string_view text);

// Like `visible`, with newlines and tabs spelt out too.
std::string one_line(std::string_view text);

// One line of JSON, with the same characters escaped. Its value does not change.
std::string visible_json(std::string_view line);

// The columns that a `one_line` text takes.
std::size_t width_of(std::string_view line);

// A `one_line` text, ended with an ellipsis if it is wider than `columns`.
std::string fit(std::string_view line, std::size_t columns);

enum class Ink : std::uint8_t { plain, bold, dim, red, green, yellow, cyan, italic, inverse };

// What a stream can show.
struct Style {
  bool colour = false;
  std::size_t columns = 0;  // 0 where lines have no limit.

  std::string paint(Ink ink, std::string_view text) const;

  // Sets off untrusted lines with a bar before each. Long ones are wrapped here, since the terminal
  // would continue them at the margin, where berth's own lines start.
  std::string quote(std::string_view text, Ink ink = Ink::plain) const;

  // Like `quote`, in the colours of a unified diff.
  std::string quote_diff(std::string_view diff) const;
};

}  // namespace berth
