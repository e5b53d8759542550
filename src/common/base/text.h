// Small operations on UTF-8 text.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// How much of a name or value that it was given an error repeats.
inline constexpr std::size_t kMaxQuotedBytes = 200;

struct Character {
  char32_t code = 0;     // U+FFFD where `valid` is false.
  std::size_t size = 0;  // In bytes, at least 1.
  bool valid = false;
};

// `text` must not be empty.
Character first_character(std::string_view text);

bool is_utf8(std::string_view text);

// Some editors begin a file with one.
std::string_view without_byte_order_mark(std::string_view text);

// Replaces each invalid sequence with U+FFFD.
std::string repair_utf8(std::string_view text);

// The longest start of `text` that fits in `max_bytes` and ends between characters.
std::string_view prefix_within(std::string_view text, std::size_t max_bytes);

// The longest end of `text` that fits in `max_bytes` and starts between characters.
std::string_view suffix_within(std::string_view text, std::size_t max_bytes);

// `text`, or its start followed by a note of how much is missing.
std::string cut(std::string_view text, std::size_t max_bytes);

// The first line that is not blank, shortened with an ellipsis to about `max_bytes`.
std::string headline(std::string_view text, std::size_t max_bytes);

std::string_view trim(std::string_view text);

// The lines of `text`, each with its newline if it has one.
std::vector<std::string_view> split_lines(std::string_view text);

bool contains(std::string_view text, std::string_view part);

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);

// Its time does not depend on where they differ.
bool is_same_secret(std::string_view shown, std::string_view secret);

std::string to_lower(std::string_view text);

// In lower case, beyond ASCII too, with each character where it was.
std::string fold_case(std::string_view text);

// A Markdown code block that nothing in `text` can end.
std::string fenced(std::string_view text, std::string_view language = "");

// All of `text` as a decimal integer.
std::optional<std::int64_t> to_integer(std::string_view text);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

// Its first few plain words, as in "fix-the-parser". It may be empty.
std::string slug_of(std::string_view text, std::size_t max_bytes);

// As in ` (did you mean "send"?)`, if one of `known` is near enough to `typed`; or else empty.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

// The first few, with commas between, and how many more there are.
std::string some_of(const std::vector<std::string>& names);

}  // namespace berth
