#include "core/windows.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/limits.h"
#include "base/text.h"

namespace berth::core {
namespace {

// Less in common than this may be chance.
constexpr std::size_t kMinOverlapBytes = 64;
// Less may be a display that is drawn again.
constexpr std::size_t kMinWindowBytes = kKiB;
constexpr std::size_t kMaxHeadBytes = 512;
// The sizes that are tried. One that is too large only needs a longer overlap.
constexpr std::array<std::size_t, 4> kFootSizes{0, 16, 64, kMaxFootBytes};
constexpr std::string_view kTornCharacter = "\uFFFD";

std::string_view first_line_of(std::string_view text) {
  return text.substr(0, std::min(text.find('\n'), kMaxHeadBytes));
}

bool says_it_is_cut(std::string_view window) {
  const std::string_view line = first_line_of(window);
  return line == "..." || line == "…" || contains(to_lower(line), "truncated");
}

bool may_be_a_note(std::string_view head) {
  constexpr std::array kWords{"truncated", "omitted", "earlier", "hidden"};
  const std::string words = to_lower(head);
  return says_it_is_cut(head) ||
         std::ranges::any_of(kWords, [&](const char* word) { return contains(words, word); });
}

// At its start.
std::size_t torn_bytes_of(std::string_view window) {
  std::size_t bytes = 0;
  while (window.substr(bytes).starts_with(kTornCharacter)) bytes += kTornCharacter.size();
  return bytes;
}

bool is_plain_foot(std::string_view foot) {
  return foot.find_first_not_of(" \t\r\n`\uFFFD") == std::string_view::npos;
}

// Bytes that end at `text_end` in a text, and at `window_end` in a window.
struct TextOverlap {
  std::size_t text_start() const { return text_end - bytes; }
  std::size_t window_start() const { return window_end - bytes; }

  std::size_t bytes = 0;
  std::size_t text_end = 0;
  std::size_t window_end = 0;
  bool repeats = false;  // So it would fit in other places too.
};

// Takes in all that the two go on to have in common, up to a whole character.
TextOverlap extended(TextOverlap overlap, std::string_view text, std::string_view window) {
  const std::string_view rest = text.substr(overlap.text_end);
  const auto more =
      std::ranges::mismatch(rest, window.substr(overlap.window_end)).in1 - rest.begin();
  const std::size_t end =
      prefix_within(text, overlap.text_end + static_cast<std::size_t>(more)).size();
  const std::size_t bytes = end - overlap.text_start();
  return {bytes, end, overlap.window_start() + bytes, overlap.repeats};
}

struct TextOverlaps {
  TextOverlap
      leading;  // The longest that begins after no more than a plain note or a torn character.
  TextOverlap longest;
};

// Finds the end of `text` in `window`, by Knuth, Morris and Pratt's search, backwards. Where output
// repeats, several overlaps fit, and the longest is the one that invents nothing.
TextOverlaps overlaps_of(std::string_view text, std::string_view window) {
  const std::string_view end = text.substr(text.size() - std::min(text.size(), window.size()));
  const std::string pattern(end.rbegin(), end.rend());
  std::vector<std::uint32_t> borders(pattern.size() + 1);
  const auto extend = [&](std::size_t matched, char next) {
    while (matched > 0 && (matched == pattern.size() || pattern[matched] != next))
      matched = borders[matched];
    return matched < pattern.size() && pattern[matched] == next ? matched + 1 : 0;
  };
  for (std::size_t at = 1; at < pattern.size(); ++at)
    borders[at + 1] = static_cast<std::uint32_t>(extend(borders[at], pattern[at]));
  const std::size_t head = says_it_is_cut(window) ? kMaxHeadBytes : torn_bytes_of(window);
  TextOverlaps found;
  std::size_t matched = 0;
  for (std::size_t start = window.size(); start-- > 0;) {
    matched = extend(matched, window[start]);
    const TextOverlap overlap{matched, text.size(), start + matched,
                              borders[matched] >= matched / 2};
    if (matched > found.longest.bytes) found.longest = overlap;
    if (start <= head && matched > found.leading.bytes) found.leading = overlap;
  }
  return found;
}

// Whether lines have left the top, where otherwise only a heading has changed.
bool has_moved_up(const TextOverlap& overlap, std::string_view text, std::string_view window) {
  const std::string_view head = window.substr(0, overlap.window_start());
  const std::string_view left = text.substr(0, overlap.text_start());
  if (left.empty() || head.size() > kMaxHeadBytes) return false;
  if (head.size() == torn_bytes_of(window)) return true;
  if (may_be_a_note(head) && !may_be_a_note(left.substr(0, kMaxHeadBytes))) return true;
  return overlap.window_end < window.size() &&
         std::ranges::count(left, '\n') > std::ranges::count(head, '\n');
}

// Where the window has the end of the known text, less any foot. It is empty if the window has that
// end, but takes the place of the whole text.
std::optional<TextOverlap> overlap_of(const Known& known, std::string_view window, bool is_window) {
  const std::string_view text = known.text;
  const std::size_t long_bytes =
      is_window ? std::min(kMinWindowBytes, text.size()) : kMinWindowBytes;
  for (const std::size_t foot : kFootSizes) {
    if (foot > 0 && (!known.may_have_foot || foot >= text.size())) break;
    const auto [leading, longest] = overlaps_of(text.substr(0, text.size() - foot), window);
    const bool leads = leading.bytes >= kMinOverlapBytes;
    const bool follows_a_line = known.slides && longest.bytes >= kMinOverlapBytes &&
                                !longest.repeats &&
                                longest.window_start() <= first_line_of(window).size() + 1;
    if (!leads && !follows_a_line && longest.bytes < long_bytes) continue;
    const TextOverlap overlap = extended(leads ? leading : longest, text, window);
    // Or the one line that differs would be taken for a foot.
    if (overlap.repeats && !is_plain_foot(text.substr(overlap.text_end))) continue;
    const bool lacks_start = overlap.window_start() < known.earlier_bytes + overlap.text_start();
    if (has_moved_up(overlap, text, window) ||
        (known.slides ? leads || follows_a_line || lacks_start
                      : is_window && !leads && lacks_start))
      return overlap;
    return TextOverlap{};
  }
  return std::nullopt;
}

}  // namespace

Splice splice_of(const Known& known, std::string_view window) {
  const std::string_view text = known.text;
  const bool is_window =
      known.slides || (window.size() >= kMinWindowBytes && says_it_is_cut(window));
  const std::size_t same_start = extended({}, text, window).bytes;
  const std::optional<TextOverlap> overlap = overlap_of(known, window, is_window);
  if (!overlap && is_window) return {text.size(), 0, true, says_it_is_cut(window) ? "" : "…\n"};
  if (overlap && overlap->bytes > (known.slides ? 0 : same_start))
    return {overlap->text_end, overlap->window_end, true};
  return {same_start, same_start};
}

}  // namespace berth::core
