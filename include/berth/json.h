#pragma once

#include <berth/result.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::sdk {

namespace detail {
struct JsonAccess;
}

// An immutable JSON value, cheap to copy. Reading never fails: whatever is missing, or of another
// type, reads as null or empty. A part keeps the whole alive.
class BERTH_API Json {
 public:
  enum class Type { null, boolean, number, string, array, object };

  Json() = default;
  Json(std::nullptr_t) {}
  template <std::same_as<bool> T>
  Json(T value) : Json(from_boolean(value)) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Json(T value)
      : Json(std::in_range<std::int64_t>(value) ? from_integer(static_cast<std::int64_t>(value))
                                                : Json(static_cast<double>(value))) {}
  Json(double value);
  // These make a JSON string. To read JSON text, use `parse`.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}

  static Json array(const std::vector<Json>& items = {});
  static Json object(const std::vector<std::pair<std::string, Json>>& members = {});
  static Result<Json> parse(std::string_view text);

  Type type() const;
  bool is_null() const { return type() == Type::null; }

  std::optional<bool> boolean() const;
  std::optional<std::int64_t> integer() const;
  std::optional<double> number() const;
  std::string text() const;
  std::vector<Json> items() const;
  std::vector<std::string> keys() const;
  Json operator[](std::string_view key) const;

  // As one line of JSON text.
  std::string print() const;

  bool operator==(const Json& other) const;

 private:
  friend struct detail::JsonAccess;
  static Json from_boolean(bool value);
  static Json from_integer(std::int64_t value);

  std::shared_ptr<const void> value_;
};

}  // namespace berth::sdk
