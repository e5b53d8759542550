#include "views/table.h"

#include <algorithm>

namespace berth::views {
namespace {

constexpr std::size_t kGapColumns = 2;
// However narrow the terminal is.
constexpr std::size_t kMinLastColumns = 12;

void widen_for(const Row& row, std::vector<std::size_t>& widths) {
  widths.resize(std::max(widths.size(), row.size()));
  for (std::size_t i = 0; i < row.size(); ++i)
    widths[i] = std::max(widths[i], width_of(row[i].text));
}

std::string render_row(const Style& style, const Row& row, const std::vector<std::size_t>& widths) {
  std::string line;
  std::size_t padding = 0;  // Owed until more text follows, so that no line ends in spaces.
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (widths[i] == 0) continue;
    const std::string text = fit(row[i].text, widths[i]);
    if (!text.empty()) {
      line.append(padding, ' ').append(style.paint(row[i].ink, text));
      padding = 0;
    }
    padding += widths[i] - width_of(text) + kGapColumns;
  }
  return line + "\n";
}

void narrow_last_column(std::vector<std::size_t>& widths, std::size_t columns) {
  while (!widths.empty() && widths.back() == 0) widths.pop_back();
  if (widths.empty()) return;
  std::size_t used = 0;
  for (std::size_t i = 0; i + 1 < widths.size(); ++i) {
    if (widths[i] > 0) used += widths[i] + kGapColumns;
  }
  widths.back() = std::min(widths.back(), std::max(columns, used + kMinLastColumns) - used);
}

}  // namespace

std::string render_table(const Style& style, const std::vector<std::string>& headings,
                         std::vector<Row> rows) {
  std::vector<std::size_t> widths(headings.size());
  for (Row& row : rows) {
    for (Cell& cell : row) cell.text = one_line(cell.text);
    widen_for(row, widths);
  }
  if (!headings.empty()) {
    Row top;
    for (const std::string& heading : headings) {
      top.push_back({widths[top.size()] > 0 ? heading : "", Ink::dim});
    }
    widen_for(top, widths);
    rows.insert(rows.begin(), top);
    if (style.columns > 0) narrow_last_column(widths, style.columns);
  }
  std::string table;
  for (Row& row : rows) {
    row.resize(widths.size());
    table += render_row(style, row, widths);
  }
  return table;
}

}  // namespace berth::views
