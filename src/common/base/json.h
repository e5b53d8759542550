// The only place that parses or prints JSON. Boost.JSON supplies the values and the parser's state
// machine, but left alone it rejects text that real agents send, and changes some numbers.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace berth {

// Beware: `Json{x}` is an array that holds x. Write `Json(x)`, or `Object{{"key", x}}`.
using Json = boost::json::value;
using Object = boost::json::object;
using Array = boost::json::array;

// Invalid UTF-8 and half surrogate pairs become U+FFFD. Nesting past kMaxFrameDepth is too_large.
Result<Json> parse_json(std::string_view text);

// For what berth stored itself, which may hold a whole frame some levels down.
Result<Json> parse_stored_json(std::string_view text);

// Whether `parse_stored_json` would take it, at less cost.
bool is_json(std::string_view text);

// One line of valid UTF-8, whatever the strings hold.
std::string print_json(const Json& value);
std::string print_json(const Object& object);
void append_json(std::string& out, const Json& value);
void append_json_string(std::string& out, std::string_view text);

// Like print_json, with keys sorted, so that equal values print equally.
std::string print_canonical_json(const Json& value);

// Indented, for people.
std::string print_pretty_json(const Json& value);

// The bytes that `text` takes between the quotes of a JSON string.
std::size_t escaped_size(std::string_view text);

// How many arrays and objects nest in it.
std::size_t depth_of(const Json& value);

// Looks into a value of unknown shape. Whatever is missing, or of another type, reads as empty.
// It does not own the value.
class View {
 public:
  View() = default;
  View(const Json& value) : value_(&value) {}  // NOLINT(google-explicit-constructor)

  View operator[](std::string_view key) const;
  View at(std::size_t index) const;

  // False for null too.
  explicit operator bool() const { return value_ != nullptr && !value_->is_null(); }
  bool has(std::string_view key) const { return (*this)[key].value_ != nullptr; }
  bool is_string() const { return value_ != nullptr && value_->is_string(); }
  bool is_object() const { return value_ != nullptr && value_->is_object(); }
  bool is_true() const { return value_ != nullptr && value_->is_bool() && value_->get_bool(); }

  std::string_view text() const;
  std::string string() const { return std::string(text()); }
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;
  std::span<const Json> items() const;
  const Object& object() const;
  const Json& json() const;

 private:
  const Json* value_ = nullptr;
};

// Sets `object[key]` unless the value is empty, null or missing.
void put(Object& object, std::string_view key, std::string_view text);
void put(Object& object, std::string_view key, View value);

// Copies `from` over `into`. Objects on both sides are merged in turn.
void merge(Object& into, const Object& from);

}  // namespace berth
