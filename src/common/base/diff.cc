#include "base/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::size_t kContextLines = 3;
constexpr std::size_t kMaxTableCells = 4'000'000;
// Of both texts together. Comparing a line takes some 70 bytes, however short it is.
constexpr std::size_t kMaxComparedLines = 2'000'000;

using Lines = std::span<const std::string_view>;

struct Edit {
  char mark;  // ' ', '-' or '+'
  std::string_view line;
};

void add(std::vector<Edit>& edits, char mark, Lines lines) {
  for (const std::string_view line : lines) edits.push_back({mark, line});
}

// Aligns on a longest common subsequence.
void align(std::vector<Edit>& edits, Lines before, Lines after) {
  const std::size_t width = after.size() + 1;
  std::size_t i = 0;
  std::size_t j = 0;
  if ((before.size() + 1) * width <= kMaxTableCells) {
    std::vector<std::uint16_t> table((before.size() + 1) * width);
    const auto common = [&](std::size_t row, std::size_t column) -> std::uint16_t& {
      return table[(row * width) + column];
    };
    for (std::size_t row = before.size(); row-- > 0;) {
      for (std::size_t column = after.size(); column-- > 0;) {
        common(row, column) = before[row] == after[column]
                                  ? common(row + 1, column + 1) + 1
                                  : std::max(common(row + 1, column), common(row, column + 1));
      }
    }
    while (i < before.size() && j < after.size()) {
      if (before[i] == after[j]) {
        edits.push_back({' ', before[i++]});
        ++j;
      } else if (common(i + 1, j) >= common(i, j + 1)) {
        edits.push_back({'-', before[i++]});
      } else {
        edits.push_back({'+', after[j++]});
      }
    }
  }
  add(edits, '-', before.subspan(i));
  add(edits, '+', after.subspan(j));
}

std::vector<Edit> edits_between(Lines before, Lines after) {
  const std::size_t shorter = std::min(before.size(), after.size());
  std::size_t head = 0;
  while (head < shorter && before[head] == after[head]) ++head;
  std::size_t tail = 0;
  while (head + tail < shorter && before.last(tail + 1)[0] == after.last(tail + 1)[0]) ++tail;

  std::vector<Edit> edits;
  add(edits, ' ', before.first(head));
  align(edits, before.subspan(head, before.size() - head - tail),
        after.subspan(head, after.size() - head - tail));
  add(edits, ' ', before.last(tail));
  return edits;
}

std::vector<bool> near_a_change(const std::vector<Edit>& edits) {
  std::vector<bool> near(edits.size());
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (edits[i].mark == ' ') continue;
    const std::size_t end = std::min(edits.size(), i + kContextLines + 1);
    for (std::size_t j = i - std::min(i, kContextLines); j < end; ++j) near[j] = true;
  }
  return near;
}

void append_line(std::string& body, char mark, std::string_view line) {
  body.append(1, mark).append(line);
  if (!line.ends_with('\n')) body += "\n\\ No newline at end of file\n";
}

std::size_t count_lines(std::string_view text) {
  return std::ranges::count(text, '\n') + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

std::string replacement(std::string_view before, std::string_view after) {
  std::string diff = fmt::format("@@ -{},{} +{},{} @@\n", before.empty() ? 0 : 1,
                                 count_lines(before), after.empty() ? 0 : 1, count_lines(after));
  for (auto [mark, text] : {std::pair('-', before), std::pair('+', after)}) {
    while (!text.empty()) {
      const std::size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
      append_line(diff, mark, text.substr(0, size));
      text.remove_prefix(size);
    }
  }
  return diff;
}

}  // namespace

std::string unified_diff(std::string_view before, std::string_view after) {
  if (before == after) return "";
  if (count_lines(before) + count_lines(after) > kMaxComparedLines)
    return replacement(before, after);
  const std::vector<Edit> edits = edits_between(split_lines(before), split_lines(after));
  const std::vector<bool> shown = near_a_change(edits);
  std::string diff;
  std::size_t old_line = 0;
  std::size_t new_line = 0;
  for (std::size_t i = 0; i < edits.size();) {
    const bool is_hunk = shown[i];
    std::size_t old_count = 0;
    std::size_t new_count = 0;
    std::string body;
    for (; i < edits.size() && shown[i] == is_hunk; ++i) {
      const auto& [mark, line] = edits[i];
      old_count += mark != '+' ? 1 : 0;
      new_count += mark != '-' ? 1 : 0;
      if (is_hunk) append_line(body, mark, line);
    }
    if (is_hunk) {
      diff += fmt::format("@@ -{},{} +{},{} @@\n{}", old_line + (old_count > 0 ? 1 : 0), old_count,
                          new_line + (new_count > 0 ? 1 : 0), new_count, body);
    }
    old_line += old_count;
    new_line += new_count;
  }
  return diff;
}

}  // namespace berth
