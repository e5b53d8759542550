// parse_json, apart from json.cc because the parser's templates are slow to compile.
#include <fmt/format.h>

#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>
#include <charconv>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

namespace berth {
namespace {

using Code = boost::json::error_code;
using Text = boost::json::string_view;

// Takes any JSON, and keeps nothing.
struct Checker {
  // NOLINTBEGIN(readability-identifier-naming): the parser requires these names.
  static constexpr std::size_t max_object_size = Object::max_size();
  static constexpr std::size_t max_array_size = Array::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();
  // NOLINTEND(readability-identifier-naming)

  static bool on_document_begin(Code&) { return true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_object_begin(Code&) { return true; }
  static bool on_array_begin(Code&) { return true; }
  static bool on_number_part(Text, Code&) { return true; }
  static bool on_comment_part(Text, Code&) { return true; }
  static bool on_comment(Text, Code&) { return true; }
  static bool on_object_end(std::size_t, Code&) { return true; }
  static bool on_array_end(std::size_t, Code&) { return true; }
  static bool on_key_part(Text, std::size_t, Code&) { return true; }
  static bool on_key(Text, std::size_t, Code&) { return true; }
  static bool on_string_part(Text, std::size_t, Code&) { return true; }
  static bool on_string(Text, std::size_t, Code&) { return true; }
  static bool on_int64(std::int64_t, Text, Code&) { return true; }
  static bool on_uint64(std::uint64_t, Text, Code&) { return true; }
  static bool on_double(double, Text, Code&) { return true; }
  static bool on_bool(bool, Code&) { return true; }
  static bool on_null(Code&) { return true; }
};

// Builds a value as Boost's own handler does, except that it reads doubles exactly.
class Builder : public Checker {
 public:
  explicit Builder(boost::json::value_stack& stack) : stack_(stack) {}

  bool on_object_end(std::size_t size, Code&) { return stack_.push_object(size), true; }
  bool on_array_end(std::size_t size, Code&) { return stack_.push_array(size), true; }
  bool on_key_part(Text part, std::size_t, Code&) { return stack_.push_chars(part), true; }
  bool on_key(Text part, std::size_t, Code&) { return stack_.push_key(part), true; }
  bool on_string_part(Text part, std::size_t, Code&) { return stack_.push_chars(part), true; }
  bool on_string(Text part, std::size_t, Code&) { return stack_.push_string(part), true; }
  bool on_uint64(std::uint64_t number, Text, Code&) { return stack_.push_uint64(number), true; }
  bool on_bool(bool flag, Code&) { return stack_.push_bool(flag), true; }
  bool on_null(Code&) { return stack_.push_null(), true; }

  bool on_int64(std::int64_t number, Text digits, Code&) {
    if (number == 0 && digits == "-0") return stack_.push_double(-0.0), true;
    return stack_.push_int64(number), true;
  }

  bool on_double(double number, Text digits, Code&) {
    // Out of range, from_chars leaves the parser's own reading in place.
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    stack_.push_double(number);
    return true;
  }

 private:
  boost::json::value_stack& stack_;
};

Result<Json> parse_strictly(std::string_view text, std::size_t max_depth = kMaxFrameDepth) {
  std::array<unsigned char, 2048> scratch;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  boost::json::value_stack stack({}, scratch.data(), scratch.size());
  stack.reset();
  boost::json::parse_options options;
  options.max_depth = max_depth;
  boost::json::basic_parser<Builder> parser(options, stack);
  Code code;
  const std::size_t taken = parser.write_some(false, text.data(), text.size(), code);
  if (code == boost::json::error::too_deep) {
    return fail(ErrorKind::too_large,
                fmt::format("JSON is nested more than {} levels deep", max_depth));
  }
  if (code || taken != text.size()) {
    return fail(ErrorKind::invalid, fmt::format("not JSON: {} at byte {}",
                                                code ? code.message() : "extra data", taken));
  }
  return stack.release();
}

// The code unit of the \uXXXX escape at `at`, or 0 if there is none.
unsigned escape_at(std::string_view text, std::size_t at) {
  unsigned unit = 0;
  if (at + 6 > text.size() || text[at] != '\\' || text[at + 1] != 'u') return 0;
  std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  return unit;
}

std::string repair_surrogates(std::string text) {
  const auto is_high = [](unsigned unit) { return unit >= 0xD800 && unit < 0xDC00; };
  const auto is_low = [](unsigned unit) { return unit >= 0xDC00 && unit < 0xE000; };
  for (std::size_t at = 0; (at = text.find('\\', at)) != std::string::npos; at += 2) {
    const unsigned unit = escape_at(text, at);
    if (is_high(unit) && is_low(escape_at(text, at + 6))) {
      at += 10;
    } else if (is_high(unit) || is_low(unit)) {
      text.replace(at + 2, 4, "fffd");
    }
  }
  return text;
}

}  // namespace

Result<Json> parse_stored_json(std::string_view text) {
  return parse_strictly(text, 2 * kMaxFrameDepth);
}

bool is_json(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 2 * kMaxFrameDepth;
  boost::json::basic_parser<Checker> parser(options);
  Code code;
  return parser.write_some(false, text.data(), text.size(), code) == text.size() && !code;
}

Result<Json> parse_json(std::string_view text) {
  // Nearly every frame is clean, so the repair waits for a failure.
  auto parsed = parse_strictly(text);
  if (parsed || parsed.error().kind == ErrorKind::too_large) return parsed;
  return parse_strictly(repair_surrogates(repair_utf8(text)));
}

}  // namespace berth
