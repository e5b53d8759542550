#include "base/text.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/dtl.h"

namespace berth {
namespace {

constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

}  // namespace

Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t code = 0;
  if (const auto size = utf8proc_iterate(bytes, std::ssize(text), &code); size > 0) {
    return {static_cast<char32_t>(code), static_cast<std::size_t>(size), true};
  }
  // A sequence that is cut short or out of range counts as one character.
  const std::size_t most = std::min<std::size_t>(utf8proc_utf8class[bytes[0]], text.size());
  Character invalid{0xFFFD, 1, false};
  while (invalid.size < most && is_continuation(text[invalid.size])) ++invalid.size;
  return invalid;
}

bool is_utf8(std::string_view text) {
  while (true) {
    const auto beyond_ascii = std::ranges::find_if(text, [](char c) { return (c & 0x80) != 0; });
    if (beyond_ascii == text.end()) return true;
    text.remove_prefix(static_cast<std::size_t>(beyond_ascii - text.begin()));
    const Character character = first_character(text);
    if (!character.valid) return false;
    text.remove_prefix(character.size);
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\uFEFF";
  return text.starts_with(kMark) ? text.substr(kMark.size()) : text;
}

std::string repair_utf8(std::string_view text) {
  std::string repaired;
  repaired.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    repaired += character.valid ? text.substr(0, character.size) : "\uFFFD";
    text.remove_prefix(character.size);
  }
  return repaired;
}

std::string_view prefix_within(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && is_continuation(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string_view suffix_within(std::string_view text, std::size_t max_bytes) {
  text.remove_prefix(text.size() - std::min(text.size(), max_bytes));
  while (!text.empty() && is_continuation(text.front())) text.remove_prefix(1);
  return text;
}

std::string cut(std::string_view text, std::size_t max_bytes) {
  std::string kept(prefix_within(text, max_bytes));
  if (const std::size_t missing = text.size() - kept.size(); missing > 0) {
    kept += "… [" + std::to_string(missing) + " more bytes cut]";
  }
  return kept;
}

std::string headline(std::string_view text, std::size_t max_bytes) {
  text = trim(text);
  std::string line(trim(prefix_within(text.substr(0, text.find('\n')), max_bytes)));
  if (line.size() < text.size()) line += "…";
  return line;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return lines;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_same_secret(std::string_view shown, std::string_view secret) {
  if (shown.size() != secret.size()) return false;
  volatile unsigned difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference = difference | (shown[i] ^ secret[i]);
  return difference == 0;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string fold_case(std::string_view text) {
  std::string folded(text);
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, size, valid] = first_character(text.substr(at));
    std::array<utf8proc_uint8_t, 4> lower{};
    const auto lower_size =
        utf8proc_encode_char(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)), lower.data());
    if (valid && std::cmp_equal(lower_size, size)) std::copy_n(lower.begin(), size, &folded[at]);
    at += size;
  }
  return folded;
}

std::string fenced(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (contains(text, fence)) fence += fence;
  return fmt::format("{0}{1}\n{2}{3}{0}", fence, language, text, text.ends_with('\n') ? "" : "\n");
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t integer = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), integer);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return integer;
}

std::string to_base64(std::string_view bytes) {
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  unsigned bits = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    bits = (bits << 8U) | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) text += kBase64[(bits >> (count - 6)) & 0x3FU];
  }
  if (count > 0) text += kBase64[(bits << (6 - count)) & 0x3FU];
  text.append((4 - text.size() % 4) % 4, '=');
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char c : text) {
    const std::size_t digit = kBase64.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = (bits << 6U) | static_cast<unsigned>(digit);
    count += 6;
    if (count >= 8) {
      count -= 8;
      bytes += static_cast<char>(bits >> count);
    }
  }
  return bytes;
}

std::string slug_of(std::string_view text, std::size_t max_bytes) {
  constexpr std::size_t kMaxScannedBytes = 1024;
  std::string slug;
  for (const char byte : to_lower(text.substr(0, kMaxScannedBytes)) + " ") {
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9')) {
      slug += byte;
    } else if (!slug.empty() && !slug.ends_with('-')) {
      slug += '-';
    }
  }
  const std::size_t end = slug.rfind('-', max_bytes);
  return end == std::string::npos ? "" : slug.substr(0, end);
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known) {
  const std::string word = to_lower(typed.substr(0, kMaxQuotedBytes));
  const auto letters_of = [](std::string text) {
    std::ranges::sort(text);
    return text;
  };
  const std::string* nearest = nullptr;
  // In insertions and deletions, of which a wrong letter is two.
  std::int64_t least = word.size() < 3 ? 2 : word.size() < 7 ? 3 : 5;
  for (const std::string& one : known) {
    const std::string other = to_lower(one);
    dtl::Diff<char, std::string> edits(word, other);
    edits.onOnlyEditDistance();
    edits.compose();
    const bool is_close =
        letters_of(word) == letters_of(other) || (word.size() > 2 && other.starts_with(word));
    const std::int64_t distance =
        std::min<std::int64_t>(edits.getEditDistance(), is_close ? 1 : least);
    if (distance < least) nearest = &one;
    least = std::min(least, distance);
  }
  return nearest != nullptr ? fmt::format(" (did you mean \"{}\"?)", *nearest) : "";
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kMaxNamed = 20;
  std::string text;
  for (std::size_t at = 0; at < std::min(names.size(), kMaxNamed); ++at)
    text += (at == 0 ? "" : ", ") + names[at];
  return names.size() > kMaxNamed
             ? text + " and " + std::to_string(names.size() - kMaxNamed) + " more"
             : text;
}

}  // namespace berth
