#include <berth/json.h>

#include "sdk/convert.h"

namespace berth::sdk {

using detail::JsonAccess;

Json JsonAccess::wrap(berth::Json value) {
  Json json;
  json.value_ = std::make_shared<const berth::Json>(std::move(value));
  return json;
}

const berth::Json& JsonAccess::unwrap(const Json& value) {
  return value.value_ ? *static_cast<const berth::Json*>(value.value_.get()) : View().json();
}

Json::Json(double value) : Json(JsonAccess::wrap(berth::Json(value))) {}
Json::Json(std::string_view text) : Json(JsonAccess::wrap(berth::Json(text))) {}
Json Json::from_boolean(bool value) { return JsonAccess::wrap(berth::Json(value)); }
Json Json::from_integer(std::int64_t value) { return JsonAccess::wrap(berth::Json(value)); }

Json Json::array(const std::vector<Json>& items) {
  Array array;
  for (const Json& item : items) array.push_back(JsonAccess::unwrap(item));
  return JsonAccess::wrap(std::move(array));
}

Json Json::object(const std::vector<std::pair<std::string, Json>>& members) {
  Object object;
  for (const auto& [key, value] : members) object[key] = JsonAccess::unwrap(value);
  return JsonAccess::wrap(std::move(object));
}

Result<Json> Json::parse(std::string_view text) {
  auto parsed = parse_json(text);
  if (!parsed) return detail::public_error(parsed.error());
  return JsonAccess::wrap(std::move(*parsed));
}

Json::Type Json::type() const {
  const berth::Json& value = JsonAccess::unwrap(*this);
  if (value.is_object()) return Type::object;
  if (value.is_array()) return Type::array;
  if (value.is_string()) return Type::string;
  if (value.is_number()) return Type::number;
  return value.is_bool() ? Type::boolean : Type::null;
}

std::optional<bool> Json::boolean() const {
  if (const bool* value = JsonAccess::unwrap(*this).if_bool()) return *value;
  return std::nullopt;
}

std::optional<std::int64_t> Json::integer() const {
  return View(JsonAccess::unwrap(*this)).integer();
}
std::optional<double> Json::number() const { return View(JsonAccess::unwrap(*this)).number(); }
std::string Json::text() const { return View(JsonAccess::unwrap(*this)).string(); }

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  for (const berth::Json& item : View(JsonAccess::unwrap(*this)).items()) {
    items.emplace_back().value_ = {value_, &item};
  }
  return items;
}

std::vector<std::string> Json::keys() const {
  std::vector<std::string> keys;
  for (const auto& member : View(JsonAccess::unwrap(*this)).object())
    keys.emplace_back(member.key());
  return keys;
}

Json Json::operator[](std::string_view key) const {
  Json part;
  if (const View member = View(JsonAccess::unwrap(*this))[key])
    part.value_ = {value_, &member.json()};
  return part;
}

std::string Json::print() const { return print_json(JsonAccess::unwrap(*this)); }

bool Json::operator==(const Json& other) const {
  return JsonAccess::unwrap(*this) == JsonAccess::unwrap(other);
}

}  // namespace berth::sdk
