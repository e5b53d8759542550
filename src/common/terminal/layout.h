// Sets text in rows of a terminal. No I/O. A `Style` here has at least
// kMinColumns. Whatever takes `text` makes it safe to print.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "terminal/display.h"

namespace berth {

// A smaller terminal is drawn as one of this size, and cuts off the rest.
inline constexpr std::size_t kMinColumns = 24;
inline constexpr std::size_t kMinRows = 8;
// Only berth's own marks stand in the margin.
inline constexpr std::size_t kMarginColumns = 2;

// Painted, safe to print, and without newlines.
using Lines = std::vector<std::string>;

struct Position {
  std::size_t row = 0;
  std::size_t column = 0;
};

struct Frame {
  Lines lines;
  std::optional<Position> cursor;
  std::string title;
  std::optional<Millis> stale_in;  // When time alone will change it.
};

struct Span {
  std::string text;  // Flattened.
  Ink ink;
};
using Spans = std::vector<Span>;

struct Hint {
  std::string key;
  std::string effect;
};
using Hints = std::vector<Hint>;

void append(Lines& lines, const Lines& more);
// Puts `foot` on the last of `rows` rows, over whatever is there; one that is too tall loses its
// top. The cursor becomes the foot's.
void set_foot(Frame& frame, const Frame& foot, std::size_t rows);

std::string repeat(std::string_view piece, std::size_t times);
// Splits what is painted already.
Lines lines_of(std::string_view painted);
// `one_line`, with spaces for tabs.
std::string flatten(std::string_view text);
// A `one_line` text, cut or filled to exactly `columns`.
std::string pad(std::string_view line, std::size_t columns);

// `first` and `later` are painted, and each is `indent` wide.
Lines flow(const Style& style, const Spans& spans, std::size_t indent, std::string_view first,
           std::string_view later);

// One row: `text` in the margin's shadow, cut to fit. `mark` is painted and fills the margin.
std::string clip(const Style& style, std::string_view text, Ink ink, std::string_view mark = "  ");
// Like `clip`, but broken between words into as many rows as it takes.
Lines wrap(const Style& style, std::string_view text, Ink ink, std::string_view mark = "  ");

std::string rule(const Style& style, std::string_view text = {}, Ink ink = Ink::bold);

// Those that do not fit are left out, apart from the last.
Lines render_hints(const Style& style, const Hints& hints, std::size_t max_rows);

}  // namespace berth
