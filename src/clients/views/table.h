#pragma once

#include <string>
#include <vector>

#include "terminal/display.h"

namespace berth::views {

struct Cell {
  std::string text;  // It may be untrusted.
  Ink ink = Ink::plain;
};

using Row = std::vector<Cell>;

// Aligns the rows under `headings`, which may be none. A column that is empty in every row is left
// out. On a terminal, the last column of a table with headings is cut to fit.
std::string render_table(const Style& style, const std::vector<std::string>& headings,
                         std::vector<Row> rows);

}  // namespace berth::views
