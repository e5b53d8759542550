#include "terminal/display.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

constexpr std::string_view kBar = "  │ ";
constexpr std::string_view kContinuedBar = "  ┆ ";
constexpr std::size_t kBarColumns = 4;

constexpr char32_t kBrailleBlank = 0x2800;
constexpr char32_t kNonJoiner = 0x200C;
constexpr char32_t kJoiner = 0x200D;
constexpr char32_t kEmojiSelector = 0xFE0F;

const utf8proc_property_t& property_of(char32_t code) {
  return *utf8proc_get_property(static_cast<utf8proc_int32_t>(code));
}

bool has_glyph(char32_t code) {
  if (code < 0x80) return code >= ' ' && code < 0x7F;
  const utf8proc_property_t& property = property_of(code);
  // The separators (Z) and the other codes (C) are the last categories, but for the unassigned.
  return property.category != UTF8PROC_CATEGORY_CN && property.category < UTF8PROC_CATEGORY_ZS &&
         property.ignorable == 0 && code != kBrailleBlank;
}

// Emoji and several scripts need a selector or a joiner, and there it shapes what is seen.
// `before` is 0 if it was hidden itself. The page has the same rule, in web/src/literal.tsx.
bool is_hidden(char32_t before, char32_t code, std::string_view rest) {
  if (code == kEmojiSelector) {
    return property_of(before).boundclass != UTF8PROC_BOUNDCLASS_EXTENDED_PICTOGRAPHIC;
  }
  if (code != kJoiner && code != kNonJoiner) return !has_glyph(code);
  const char32_t after = rest.empty() ? 0 : first_character(rest).code;
  return before < 0x80 || after < 0x80 || !has_glyph(after);
}

template <class Spell>
std::string spell_out(std::string_view text, Spell spell) {
  std::string shown;
  shown.reserve(text.size());
  for (char32_t before = 0; !text.empty();) {
    const auto [code, size, valid] = first_character(text);
    if (is_hidden(before, code, text.substr(size))) {
      shown += spell(code);
      before = 0;
    } else {
      shown += valid ? text.substr(0, size) : "\uFFFD";
      before = code;
    }
    text.remove_prefix(size);
  }
  return shown;
}

std::string spelling_of(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  const auto number = static_cast<std::uint32_t>(code);
  if (code <= 0xFF) return fmt::format("\\x{:02x}", number);
  return code <= 0xFFFF ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
}

std::string json_escape_of(char32_t code) {
  const auto number = static_cast<std::uint32_t>(code);
  if (code <= 0xFFFF) return fmt::format("\\u{:04x}", number);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (number >> 10), 0xDC00 + (number & 0x3FF));
}

std::size_t width_of_character(char32_t code) {
  return code < 0x80 ? 1 : property_of(code).charwidth;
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

std::string visible(std::string_view text) {
  return spell_out(text, [](char32_t code) {
    return code == '\n' || code == '\t' ? std::string(1, static_cast<char>(code))
                                        : spelling_of(code);
  });
}

std::string one_line(std::string_view text) { return spell_out(text, spelling_of); }
std::string visible_json(std::string_view line) { return spell_out(line, json_escape_of); }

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
