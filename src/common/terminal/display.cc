#include "terminal/display.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>
#include <limits>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::string_view kBar = "  │ ";
constexpr std::string_view kContinuedBar = "  ┆ ";
constexpr std::size_t kBarColumns = 4;

// The joiners U+200C and U+200D are not here: emoji and several scripts need them.
constexpr std::array<std::pair<char32_t, char32_t>, 10> kHiddenRanges{{
    {0x00, 0x1F},        // C0 controls
    {0x7F, 0x9F},        // DEL and C1 controls
    {0x061C, 0x061C},    // Arabic letter mark
    {0x200B, 0x200B},    // Zero-width space
    {0x200E, 0x200F},    // Direction marks
    {0x2028, 0x202E},    // Line separators, embeddings and overrides
    {0x2060, 0x206F},    // Invisible operators and isolates
    {0xFEFF, 0xFEFF},    // Byte order mark
    {0xFFF9, 0xFFFB},    // Annotations
    {0xE0000, 0xE007F},  // Tags
}};

bool is_hidden(char32_t code) {
  if (code >= ' ' && code < 0x7F) return false;
  return std::ranges::any_of(
      kHiddenRanges, [code](auto range) { return range.first <= code && code <= range.second; });
}

std::string spelling_of(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  const auto number = static_cast<std::uint32_t>(code);
  if (code <= 0xFF) return fmt::format("\\x{:02x}", number);
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
}

std::string spell_out(std::string_view text, bool keep_layout) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size, valid] = first_character(text);
    if (is_hidden(code) && !(keep_layout && (code == '\n' || code == '\t'))) {
      shown += spelling_of(code);
    } else {
      shown += valid ? text.substr(0, size) : "\uFFFD";
    }
    text.remove_prefix(size);
  }
  return shown;
}

std::size_t width_of_character(char32_t code) {
  if (code < 0x80) return 1;
  // The text is UTF-8 whatever the user's locale says.
  static const locale_t kUnicode = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(kUnicode);
  const int width = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(previous);
  // What the C library does not know yet is most likely an emoji.
  return width < 0 ? 2 : static_cast<std::size_t>(width);
}

std::string_view prefix_of_width(std::string_view line, std::size_t columns) {
  std::size_t size = 0;
  for (std::size_t width = 0; size < line.size();) {
    const Character character = first_character(line.substr(size));
    width += width_of_character(character.code);
    if (width > columns) break;
    size += character.size;
  }
  return line.substr(0, size);
}

Ink ink_of_diff_line(std::string_view line) {
  if (line.starts_with("+++ ") || line.starts_with("--- ")) return Ink::bold;
  if (line.starts_with("@@")) return Ink::cyan;
  if (line.starts_with('+')) return Ink::green;
  return line.starts_with('-') ? Ink::red : Ink::plain;
}

std::string quote_line(const Style& style, std::string_view raw, Ink ink) {
  if (raw.ends_with('\n')) raw.remove_suffix(1);
  std::string line;
  for (const char c : visible(raw)) line.append(c == '\t' ? 4 : 1, c == '\t' ? ' ' : c);
  const std::size_t room = style.columns == 0
                               ? std::numeric_limits<std::size_t>::max()
                               : std::max(style.columns, 2 * kBarColumns) - kBarColumns;
  std::string quoted;
  std::string_view rest = line;
  do {
    const std::string_view part = prefix_of_width(rest, room);
    quoted += style.paint(Ink::dim, quoted.empty() ? kBar : kContinuedBar);
    quoted += style.paint(ink, part) + "\n";
    rest.remove_prefix(part.size());
  } while (!rest.empty());
  return quoted;
}

}  // namespace

std::string visible(std::string_view text) { return spell_out(text, true); }
std::string one_line(std::string_view text) { return spell_out(text, false); }

std::size_t width_of(std::string_view line) {
  std::size_t width = 0;
  while (!line.empty()) {
    const Character character = first_character(line);
    width += width_of_character(character.code);
    line.remove_prefix(character.size);
  }
  return width;
}

std::string fit(std::string_view line, std::size_t columns) {
  if (prefix_of_width(line, columns).size() == line.size()) return std::string(line);
  return std::string(prefix_of_width(line, std::max<std::size_t>(columns, 1) - 1)) + "…";
}

std::string Style::paint(Ink ink, std::string_view text) const {
  if (!colour || ink == Ink::plain || text.empty()) return std::string(text);
  constexpr std::array kCodes{0, 1, 2, 31, 32, 33, 36, 3, 7};  // In the order of Ink.
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), text);
}

std::string Style::quote(std::string_view text, Ink ink) const {
  std::string quoted;
  for (const std::string_view line : split_lines(text)) quoted += quote_line(*this, line, ink);
  return quoted;
}

std::string Style::quote_diff(std::string_view diff) const {
  std::string quoted;
  for (const std::string_view line : split_lines(diff)) {
    quoted += quote_line(*this, line, ink_of_diff_line(line));
  }
  return quoted;
}

}  // namespace berth
