// The targets for text: JSON, UTF-8, diffs, and what a terminal sends and shows.
#include <fmt/format.h>

#include <algorithm>

#include "base/diff.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "terminal/markdown.h"
#include "tui/editor.h"

namespace berth::fuzz {
namespace {

// Follows the hunks strictly: their positions, counts and context must all be right.
std::string patched(std::string_view before, std::string_view diff) {
  const std::vector<std::string_view> old_lines = split_lines(before);
  std::vector<std::string> edits;
  for (const std::string_view line : split_lines(diff)) {
    if (line.starts_with('\\')) {
      edits.back().pop_back();
    } else {
      edits.emplace_back(line);
    }
  }
  std::string after;
  std::size_t next = 0;
  std::size_t old_left = 0;
  std::size_t new_left = 0;
  for (const std::string& edit : edits) {
    if (edit.starts_with('@')) {
      require(old_left == 0 && new_left == 0, "a hunk has the lines that it counts");
      std::size_t start = 0;
      std::sscanf(edit.c_str(), "@@ -%zu,%zu +%*u,%zu", &start, &old_left, &new_left);
      while (next + (old_left > 0 ? 1 : 0) < start) after += old_lines.at(next++);
      continue;
    }
    if (!edit.starts_with('+')) {
      require_equal(edit.substr(1), old_lines.at(next++), "a hunk quotes the old text");
      --old_left;
    }
    if (!edit.starts_with('-')) {
      after += edit.substr(1);
      --new_left;
    }
  }
  require(old_left == 0 && new_left == 0, "the last hunk has the lines that it counts");
  while (next < old_lines.size()) after += old_lines[next++];
  return after;
}

void check_rows(const Lines& rows, const Style& style) {
  for (const std::string& row : rows) {
    require_equal(row, one_line(row), "a row is valid UTF-8, and has no control character");
    require(width_of(row) <= style.columns, fmt::format("this row fits: {:?}", row));
  }
}

Style style_for(std::string_view bytes) { return {.columns = kMinColumns + (bytes.size() % 40)}; }

}  // namespace

void check_json(std::string_view bytes) {
  const auto value = parse_json(bytes);
  if (!value) return require(is_utf8(value.error().message), "an error is valid UTF-8");
  require(depth_of(*value) <= kMaxFrameDepth, "a value is within the limit on depth");
  const std::string printed = print_json(*value);
  require(is_utf8(printed) && !contains(printed, "\n"), "JSON prints as one line of UTF-8");
  for (const std::string& form : {printed, print_pretty_json(*value)}) {
    // This parser repairs nothing.
    require_equal(print_json(parse_stored_json(form).value()), printed, "JSON reads back");
  }
  const std::string canonical = print_canonical_json(*value);
  require(canonical.size() == printed.size(), "sorting keys changes nothing else");
  require_equal(print_canonical_json(parse_json(canonical).value()), canonical, "keys stay sorted");
}

void check_text(std::string_view bytes) {
  const std::string text = repair_utf8(bytes);
  require(is_utf8(text), "repaired text is valid");
  require(is_utf8(bytes) == (text == bytes), "only invalid text is changed");
  std::string quoted;
  append_json_string(quoted, bytes);
  require_equal(View(parse_stored_json(quoted).value()).text(), text, "Boost agrees on UTF-8");
  require(quoted.size() == escaped_size(text) + 2, "escaped_size is exact");
  for (const std::size_t size : {text.size() / 3, text.size() / 2}) {
    const std::string_view prefix = prefix_within(text, size);
    require(prefix.size() <= size && prefix.size() + 3 >= size,
            "a prefix is the longest that fits");
    require(is_utf8(cut(text, size)) && is_utf8(headline(text, size)), "no cut splits a character");
  }
  const std::string folded = fold_case(text);
  require(is_utf8(folded) && folded.size() == text.size(), "folding moves no character");
  const std::string shown = visible(bytes);
  require(is_utf8(shown) && !contains(shown, "\x1b") && !contains(shown, "\r"),
          "it is safe to show");
  require(from_base64(to_base64(bytes)) == bytes, "base64 reads back");
  if (const auto decoded = from_base64(bytes))
    require(decoded->size() <= bytes.size(), "it shrinks");
}

// A form feed parts the two texts.
void check_diff(std::string_view bytes) {
  const std::string_view before = bytes.substr(0, bytes.find('\f'));
  const std::string_view after = bytes.substr(std::min(before.size() + 1, bytes.size()));
  const std::string diff = unified_diff(before, after);
  require(diff.empty() == (before == after), "only equal texts have no diff");
  require_equal(patched(before, diff), after, "a diff leads to the new text");
}

void check_keys(std::string_view bytes) {
  const auto list = [](const std::vector<tui::Key>& keys) {
    std::string all;
    for (const tui::Key& key : keys) all += fmt::format("{} {}\n", key.name, key.text);
    return all;
  };
  const std::vector<tui::Key> keys = tui::KeyDecoder().feed(bytes);
  tui::KeyDecoder decoder;
  std::string in_pieces;
  for (const std::string_view piece : pieces_of(bytes)) in_pieces += list(decoder.feed(piece));
  require_equal(in_pieces, list(keys), "any split gives the same keys");

  tui::Editor editor;
  for (const tui::Key& key : keys) {
    // Cutting and pasting can double a draft with every few keys.
    if (editor.text().size() <= bytes.size()) editor.press(key);
  }
  require(is_utf8(editor.text()), "a draft is valid UTF-8");
  const Style style = style_for(bytes);
  Frame frame;
  editor.draw(style, kMinRows, frame);
  check_rows(frame.lines, style);
  require(frame.cursor->row < frame.lines.size() && frame.cursor->column < style.columns,
          "the cursor is on the screen");
}

void check_markdown(std::string_view bytes) {
  const Style style = style_for(bytes);
  check_rows(render_markdown(style, bytes), style);
  check_rows(wrap(style, bytes, Ink::plain), style);
}

}  // namespace berth::fuzz
