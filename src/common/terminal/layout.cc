#include "terminal/layout.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

std::string_view without_newline(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace

std::string repeat(std::string_view piece, std::size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

Lines flow(const Style& style, const Spans& spans, std::size_t indent, std::string_view first,
           std::string_view later) {
  const std::size_t room = style.columns - indent;
  Lines rows{std::string(first)};
  std::size_t width = 0;
  for (const Span& span : spans) {
    std::string run;
    const auto break_row = [&] {
      rows.back() += style.paint(span.ink, std::exchange(run, {}));
      rows.emplace_back(later);
      width = 0;
    };
    for (std::string_view rest = span.text; !rest.empty();) {
      std::string_view word = rest.substr(0, std::max<std::size_t>(rest.find(' '), 1));
      rest.remove_prefix(word.size());
      const std::size_t needed = width_of(word);
      if (width + needed > room && needed <= room) {
        if (word == " ") continue;
        break_row();
      }
      while (!word.empty()) {
        const std::string_view character = word.substr(0, first_character(word).size);
        if (width + width_of(character) > room) break_row();
        run += character;
        width += width_of(character);
        word.remove_prefix(character.size());
      }
    }
    rows.back() += style.paint(span.ink, run);
  }
  return rows;
}

void append(Lines& lines, const Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
}

void set_foot(Frame& frame, const Frame& foot, std::size_t rows) {
  frame.lines.resize(rows - std::min(rows, foot.lines.size()));
  frame.cursor = foot.cursor;
  if (frame.cursor) frame.cursor->row += frame.lines.size();
  frame.stale_in = earliest(frame.stale_in, foot.stale_in);
  append(frame.lines, foot.lines);
  const std::size_t excess = frame.lines.size() - rows;
  frame.lines.erase(frame.lines.begin(), frame.lines.begin() + static_cast<std::ptrdiff_t>(excess));
  if (frame.cursor) frame.cursor->row -= std::min(frame.cursor->row, excess);
}

Lines lines_of(std::string_view painted) {
  Lines lines;
  for (const auto line : split_lines(painted)) lines.emplace_back(without_newline(line));
  return lines;
}

std::string flatten(std::string_view text) {
  std::string spaced;
  for (const char c : text) spaced.append(c == '\t' ? 4 : 1, c == '\t' ? ' ' : c);
  return one_line(spaced);
}

std::string pad(std::string_view line, std::size_t columns) {
  std::string fitted = fit(line, columns);
  return fitted.append(columns - std::min(columns, width_of(fitted)), ' ');
}

std::string clip(const Style& style, std::string_view text, Ink ink, std::string_view mark) {
  return std::string(mark) + style.paint(ink, fit(flatten(text), style.columns - kMarginColumns));
}

Lines wrap(const Style& style, std::string_view text, Ink ink, std::string_view mark) {
  Lines rows;
  for (const std::string_view line : split_lines(text)) {
    append(rows, flow(style, {{flatten(without_newline(line)), ink}}, kMarginColumns,
                      rows.empty() ? mark : "  ", "  "));
  }
  return rows;
}

std::string rule(const Style& style, std::string_view text, Ink ink) {
  if (text.empty()) return style.paint(Ink::dim, repeat("─", style.columns));
  const std::string label = fit(flatten(text), style.columns - 4);
  return style.paint(Ink::dim, "─ ") + style.paint(ink, label) +
         style.paint(Ink::dim, " " + repeat("─", style.columns - 3 - width_of(label)));
}

Lines render_hints(const Style& style, const Hints& hints, std::size_t max_rows) {
  const auto columns_of = [](const Hint& hint) {
    return width_of(hint.key) + width_of(hint.effect) + 3;
  };
  Lines rows(1);
  std::size_t width = 0;
  for (const Hint& hint : hints) {
    if (width + columns_of(hint) > style.columns && rows.size() < max_rows) {
      rows.emplace_back();
      width = 0;
    }
    const bool must_leave_room = rows.size() == max_rows && &hint != &hints.back();
    const std::size_t reserved = must_leave_room ? columns_of(hints.back()) : 0;
    if (width + columns_of(hint) + reserved > style.columns) continue;
    rows.back() +=
        "  " + style.paint(Ink::bold, hint.key) + " " + style.paint(Ink::dim, hint.effect);
    width += columns_of(hint);
  }
  return rows;
}

}  // namespace berth
