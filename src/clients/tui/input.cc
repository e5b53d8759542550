#include "tui/input.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace berth::tui {
namespace {

constexpr std::string_view kPasteStart = "[200~";
constexpr std::string_view kPasteEnd = "\x1b[201~";
constexpr std::size_t kMaxSequenceBytes = 64;
constexpr std::size_t kArrowsPerNotch = 3;

std::string_view name_of_sequence(std::string_view sequence) {
  static const std::map<std::string_view, std::string_view> kNames{
      {"A", "up"},         {"B", "down"},          {"C", "right"},
      {"D", "left"},       {"H", "home"},          {"F", "end"},
      {"1~", "home"},      {"7~", "home"},         {"4~", "end"},
      {"8~", "end"},       {"3~", "delete"},       {"5~", "page-up"},
      {"6~", "page-down"}, {"1;5C", "alt-f"},      {"1;3C", "alt-f"},
      {"1;5D", "alt-b"},   {"1;3D", "alt-b"},      {"M", "enter"},
      {"Z", "shift-tab"},  {"13;2u", "alt-enter"}, {"27;2;13~", "alt-enter"}};
  const auto found = kNames.find(sequence.substr(1));
  return found == kNames.end() ? "" : found->second;
}

std::size_t decode_character(std::string_view bytes, Key& key) {
  const auto first = static_cast<unsigned char>(bytes[0]);
  if (first == '\r' || first == '\t') {
    key.name = first == '\r' ? "enter" : "tab";
  } else if (first == 0x7F || first == '\b') {
    key.name = "backspace";
  } else if (first < ' ') {
    key.name = fmt::format("ctrl-{}", static_cast<char>(first + '`'));
  } else {
    const std::size_t size = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : first >= 0xC0 ? 2 : 1;
    if (bytes.size() < size && std::ranges::all_of(bytes.substr(1), continues_a_character))
      return 0;
    const Character character = first_character(bytes);
    key.name = key.text = repair_utf8(bytes.substr(0, character.size));
    return character.size;
  }
  return 1;
}

// Terminals paste a line's end as Enter.
std::string with_newlines(std::string_view pasted) {
  std::string text;
  char previous = 0;
  for (const char c : pasted) {
    if (c != '\n' || previous != '\r') text += c == '\r' ? '\n' : c;
    previous = c;
  }
  return repair_utf8(text);
}

}  // namespace

std::vector<Key> KeyDecoder::feed(std::string_view bytes) {
  pending_ += bytes;
  std::vector<Key> keys;
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const std::size_t used = paste_ ? decode_paste(rest, keys) : decode(rest, keys);
    if (used == 0) break;
    rest.remove_prefix(used);
  }
  // What is longer is a sequence that has no name, with or without its middle.
  pending_ = std::string(rest.substr(0, kMaxSequenceBytes));
  // A terminal sends a notch of the wheel as several arrows at once.
  const bool is_wheel = keys.size() >= kArrowsPerNotch && is_one_of(keys[0].name, {"up", "down"}) &&
                        std::ranges::count(keys, keys[0].name, &Key::name) == std::ssize(keys);
  for (Key& key : keys) key.is_wheel = is_wheel;
  return keys;
}

Key KeyDecoder::take_escape() {
  pending_.clear();
  return {"escape"};
}

std::size_t KeyDecoder::decode(std::string_view bytes, std::vector<Key>& keys) {
  const bool is_escaped = bytes[0] == '\x1b';
  if (is_escaped) bytes.remove_prefix(1);
  if (bytes.empty()) return 0;
  if (is_escaped && bytes[0] == '\x1b') {
    keys.push_back({"escape"});
    return 1;
  }
  if (is_escaped && (bytes[0] == '[' || bytes[0] == 'O')) {
    std::size_t last = 1;
    while (last < bytes.size() && bytes[last] >= ' ' && bytes[last] < '@') ++last;
    if (last == bytes.size()) return 0;
    if (bytes[last] < '@') return last + 1;
    const std::string_view sequence = bytes.substr(0, last + 1);
    if (sequence == kPasteStart) paste_.emplace();
    if (const auto name = name_of_sequence(sequence); !name.empty()) {
      keys.push_back({std::string(name)});
    }
    return last + 2;
  }
  Key key;
  const std::size_t size = decode_character(bytes, key);
  if (size == 0) return 0;
  keys.push_back(is_escaped ? Key{"alt-" + key.name} : key);
  return is_escaped ? size + 1 : size;
}

std::size_t KeyDecoder::decode_paste(std::string_view bytes, std::vector<Key>& keys) {
  if (bytes.starts_with(kPasteEnd)) {
    keys.push_back({"paste", with_newlines(*paste_)});
    paste_.reset();
    return kPasteEnd.size();
  }
  if (kPasteEnd.starts_with(bytes)) return 0;
  const std::string_view text = bytes.substr(0, bytes.find('\x1b', 1));
  // Twice the limit, since a line's end may shrink from two bytes to one.
  if (paste_->size() <= 2 * kMaxDraftBytes) *paste_ += text;
  return text.size();
}

}  // namespace berth::tui
