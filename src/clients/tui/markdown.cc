#include "tui/markdown.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/text.h"

namespace berth::tui {
namespace {

// How far an inline mark looks for its partner.
constexpr std::size_t kMaxMarkedBytes = 1000;

bool is_in_word(std::string_view line, std::size_t at) {
  return at < line.size() && std::isalnum(static_cast<unsigned char>(line[at])) != 0;
}

// Adds the code, emphasis or link that starts at `at`, and gives its size; or 0 if there is none.
std::size_t take_marked(std::string_view line, std::size_t at, Spans& spans) {
  const std::string_view rest = line.substr(at, kMaxMarkedBytes);
  const char sign = rest[0];
  if (sign == '[') {
    const std::size_t middle = rest.find(']');
    const std::size_t end = rest.find(')', middle);
    if (end == rest.npos || rest[middle + 1] != '(' || is_in_word(line, at - 1)) return 0;
    spans.push_back({std::string(rest.substr(1, middle - 1)), Ink::cyan});
    spans.push_back({" " + std::string(rest.substr(middle + 1, end - middle)), Ink::dim});
    return end + 1;
  }
  if (sign != '`' && sign != '*' && sign != '_') return 0;
  const std::string_view mark = rest.substr(0, rest.find_first_not_of(sign));
  const std::size_t end = rest.find(mark, mark.size());
  if (end == rest.npos) return 0;
  const std::string_view inside = rest.substr(mark.size(), end - mark.size());
  const std::size_t size = end + mark.size();
  const bool is_emphasis = trim(inside) == inside && !is_in_word(line, at - 1) &&
                           !is_in_word(line, at + size) && (at == 0 || line[at - 1] != sign);
  if (sign != '`' && !is_emphasis) return 0;
  const Ink ink = sign == '`' ? Ink::cyan : mark.size() > 1 ? Ink::bold : Ink::italic;
  spans.push_back({std::string(inside), ink});
  return size;
}

Spans inline_spans(std::string_view line, Ink ink) {
  Spans spans{{"", ink}};
  for (std::size_t at = 0; at < line.size();) {
    if (const std::size_t size = take_marked(line, at, spans); size > 0) {
      spans.push_back({"", ink});
      at += size;
      continue;
    }
    if (line[at] == '\\' && line.find_first_of("*_`[", at + 1) == at + 1) ++at;
    spans.back().text += line[at++];
  }
  return spans;
}

Lines render_paragraph(const Style& style, std::string_view line) {
  const std::string_view text = trim(line);
  if (text.empty()) return {""};
  if (text.size() >= 3 && text.find_first_not_of("-*_") == text.npos) {
    return {"  " + style.paint(Ink::dim, repeat("┄", style.columns / 2))};
  }
  const std::string_view word = text.substr(0, text.find(' '));
  const std::string_view rest = trim(text.substr(word.size()));
  if (word.find_first_not_of('#') == word.npos) {
    return flow(style, inline_spans(rest, Ink::bold), kMarginColumns, "  ", "  ");
  }
  if (word == ">") {
    const std::string bar = style.paint(Ink::dim, "  ▎ ");
    return flow(style, inline_spans(rest, Ink::italic), 4, bar, bar);
  }
  std::string lead(kMarginColumns + std::min(line.find_first_not_of(' '), style.columns / 4), ' ');
  const bool is_numbered = word.size() > 1 && word.size() < 6 &&
                           word.find_first_not_of("0123456789") == word.size() - 1 &&
                           (word.back() == '.' || word.back() == ')');
  const bool is_listed = is_numbered || is_one_of(word, {"-", "*", "+"});
  if (is_listed) lead += is_numbered ? std::string(word) + " " : "• ";
  const std::size_t indent = width_of(lead);
  return flow(style, inline_spans(is_listed ? rest : text, Ink::plain), indent, lead,
              std::string(indent, ' '));
}

// A table that is too wide stays as it was written.
Lines render_grid(const Style& style, const Lines& source) {
  struct Cell {
    std::string painted;
    std::size_t width = 0;
  };
  std::vector<std::vector<Cell>> grid;
  std::vector<std::size_t> widths;
  for (const std::string& line : source) {
    if (line.find_first_not_of("|-: ") == line.npos) continue;
    auto& cells = grid.emplace_back();
    for (std::string_view rest = trim(line).substr(1); !rest.empty();) {
      const std::string_view text = rest.substr(0, rest.find('|'));
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
      Cell& cell = cells.emplace_back();
      for (const Span& span : inline_spans(trim(text), grid.size() == 1 ? Ink::bold : Ink::plain)) {
        cell.painted += style.paint(span.ink, span.text);
        cell.width += width_of(span.text);
      }
      widths.resize(std::max(widths.size(), cells.size()));
      widths[cells.size() - 1] = std::max(widths[cells.size() - 1], cell.width);
    }
  }
  std::size_t total = 0;
  for (const std::size_t width : widths) total += width + 2;
  Lines rows;
  if (total > style.columns) {
    for (const std::string& line : source) append(rows, render_paragraph(style, line));
    return rows;
  }
  for (const auto& cells : grid) {
    std::string& row = rows.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      row.append(i == 0 ? 2 : widths[i - 1] - cells[i - 1].width + 2, ' ').append(cells[i].painted);
    }
  }
  return rows;
}

}  // namespace

Lines render_markdown(const Style& style, std::string_view text) {
  Lines rows;
  Lines table;
  std::string fence;
  bool is_diff = false;
  for (const std::string_view raw : split_lines(trim(text))) {
    const std::string line = flatten(without_newline(raw));
    const std::string_view bare = trim(line);
    if (fence.empty() && bare.starts_with('|')) {
      table.push_back(line);
      continue;
    }
    append(rows, render_grid(style, std::exchange(table, {})));
    if (fence.empty() && (bare.starts_with("```") || bare.starts_with("~~~"))) {
      fence = bare.substr(0, bare.find_first_not_of(bare[0]));
      is_diff = bare.ends_with("diff");
    } else if (fence.empty()) {
      append(rows, render_paragraph(style, line));
    } else if (bare.starts_with(fence) && bare.find_first_not_of(fence[0]) == bare.npos) {
      fence.clear();
    } else {
      const std::string code = line + "\n";
      append(rows, lines_of(is_diff ? style.quote_diff(code) : style.quote(code, Ink::cyan)));
    }
  }
  append(rows, render_grid(style, table));
  return rows;
}

}  // namespace berth::tui
