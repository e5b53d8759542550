// Structs to JSON and back, for every type described with Boost.Describe.
//
// A member `ask_timeout` is the key "askTimeout", and an enumerator is its own name. So renaming a
// member of a stored or public type changes a format. A member that equals its default is left
// out, unless BERTH_DESCRIBE says that it is always there. A missing or null key keeps the default,
// which lets stored state gain fields.
#pragma once

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/result.h"

// Like BOOST_DESCRIBE_STRUCT, with the members in two lists. Those in `Always` are never left out,
// so an empty optional among them is null.
#define BERTH_DESCRIBE(Type, Bases, Always, Others)                                    \
  BOOST_DESCRIBE_STRUCT(Type, Bases, (BERTH_UNWRAP Always, BERTH_UNWRAP Others))       \
  [[maybe_unused]] constexpr std::string_view always_there(std::type_identity<Type>) { \
    return #Always;                                                                    \
  }
#define BERTH_UNWRAP(...) __VA_ARGS__

namespace berth {

BOOST_DESCRIBE_ENUM(ErrorKind, invalid, not_found, conflict, stale, busy, unsupported, too_large,
                    not_stored, agent, internal)
BOOST_DESCRIBE_STRUCT(Error, (), (kind, message, what))

template <class T>
concept DescribedEnum = boost::describe::has_describe_enumerators<T>::value;
template <class T>
concept DescribedStruct = boost::describe::has_describe_members<T>::value;

template <DescribedEnum E>
std::string_view name_of(E value) {
  return boost::describe::enum_to_string(value, "");
}

template <DescribedEnum E>
std::optional<E> enum_named(std::string_view name) {
  std::optional<E> found;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<E>>([&](auto enumerator) {
    if (name == enumerator.name) found = enumerator.value;
  });
  return found;
}

template <DescribedEnum E>
std::vector<std::string> names_of() {
  std::vector<std::string> names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<E>>(
      [&](auto enumerator) { names.emplace_back(enumerator.name); });
  return names;
}

enum class UnknownKeys : std::uint8_t { ignore, refuse };

namespace codec {

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public |
                                                         boost::describe::mod_inherited>;

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

std::string key_of(std::string_view member);

template <class Member>
const std::string& key_for(Member member) {
  static const std::string kKey = key_of(member.name);
  return kKey;
}

template <class Value, class Owner>
constexpr bool is_always_there(Value Owner::*, std::string_view name) {
  if constexpr (requires { always_there(std::type_identity<Owner>()); }) {
    std::string_view list = always_there(std::type_identity<Owner>());
    for (; !list.empty(); list.remove_prefix(list.find_first_of("(, )") + 1)) {
      if (list.substr(0, list.find_first_of("(, )")) == name) return true;
    }
  }
  return false;
}

template <class Member>
inline constexpr bool kIsAlwaysThere = is_always_there(Member::pointer, Member::name);

// Remembers the first mismatch, and where it is. A lenient one goes on with the next member.
class Reader {
 public:
  explicit Reader(UnknownKeys unknown, bool is_lenient = false)
      : unknown_(unknown), is_lenient_(is_lenient) {}

  template <class T>
  void read(View from, T& into);

  Result<> result() const;

 private:
  template <class T>
  void read_at(std::string_view key, View from, T& into) {
    if (failed()) return;
    read(from, into);
    if (is_lenient_) problem_.clear();
    if (failed()) prepend(key);
  }

  template <class T>
  void read_struct(View from, T& into) {
    std::vector<std::string_view> keys;
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
      const std::string_view key = keys.emplace_back(key_for(member));
      if (const View value = from[key]) read_at(key, value, into.*member.pointer);
    });
    check_keys(from.object(), keys);
  }

  template <class E>
  void read_enum(View from, E& into) {
    if (const auto value = enum_named<E>(from.text())) {
      into = *value;
    } else {
      expect_one_of(names_of<E>());
    }
  }

  bool failed() const { return !problem_.empty(); }
  bool expect(bool holds, std::string_view expected);
  void expect_one_of(const std::vector<std::string>& names);
  void check_keys(const Object& object, const std::vector<std::string_view>& known);
  void prepend(std::string_view key);

  UnknownKeys unknown_;
  bool is_lenient_;
  std::string path_;
  std::string problem_;
};

template <class T>
void Reader::read(View from, T& into) {
  if constexpr (std::same_as<T, Json>) {
    into = from.json();
  } else if constexpr (std::same_as<T, Object>) {
    if (expect(from.is_object(), "an object")) into = from.object();
  } else if constexpr (std::same_as<T, std::string>) {
    if (expect(from.is_string(), "a string")) into = from.text();
  } else if constexpr (std::same_as<T, bool>) {
    if (expect(from.json().is_bool(), "true or false")) into = from.is_true();
  } else if constexpr (std::integral<T>) {
    const auto integer = from.integer();
    if (expect(integer && std::in_range<T>(*integer), "a whole number in range")) {
      into = static_cast<T>(integer.value_or(0));
    }
  } else if constexpr (std::floating_point<T>) {
    if (expect(from.json().is_number(), "a number")) into = from.number().value_or(0);
  } else if constexpr (DescribedEnum<T>) {
    read_enum(from, into);
  } else if constexpr (kIs<T, std::optional>) {
    typename T::value_type value{};
    read(from, value);
    if (!failed()) into = std::move(value);
  } else if constexpr (kIs<T, std::vector>) {
    if (!expect(from.json().is_array(), "an array")) return;
    into.clear();
    for (const Json& item : from.items()) {
      const std::string index = std::to_string(into.size());
      read_at(index, item, into.emplace_back());
    }
  } else if constexpr (kIs<T, std::map>) {
    if (!expect(from.is_object(), "an object")) return;
    for (const auto& member : from.object()) {
      read_at(member.key(), member.value(), into[member.key()]);
    }
  } else {
    if (expect(from.is_object(), "an object")) read_struct(from, into);
  }
}

// Whether a member can be left out. Structs never are: their own members decide.
template <class T>
bool is_default(const T& value, const T& fallback) {
  if constexpr (kIs<T, std::optional>) {
    return !value;
  } else if constexpr (kIs<T, std::vector> || kIs<T, std::map>) {
    return value.empty() && fallback.empty();
  } else if constexpr (DescribedStruct<T> || DescribedEnum<T>) {
    return false;
  } else {
    return value == fallback;
  }
}

}  // namespace codec

template <class T>
Json encode(const T& value);

template <DescribedStruct T>
Object encode_object(const T& value) {
  [[maybe_unused]] static const T kDefault{};
  Object object;
  boost::mp11::mp_for_each<codec::Members<T>>([&](auto member) {
    if (codec::kIsAlwaysThere<decltype(member)> ||
        !codec::is_default(value.*member.pointer, kDefault.*member.pointer)) {
      object[codec::key_for(member)] = encode(value.*member.pointer);
    }
  });
  return object;
}

template <class T>
Json encode(const T& value) {
  if constexpr (DescribedEnum<T>) {
    return Json(name_of(value));
  } else if constexpr (DescribedStruct<T>) {
    return encode_object(value);
  } else if constexpr (std::same_as<T, std::string>) {
    return Json(std::string_view(value));
  } else if constexpr (codec::kIs<T, std::optional>) {
    return value ? encode(*value) : Json();
  } else if constexpr (codec::kIs<T, std::vector>) {
    Array array;
    for (const auto& item : value) array.push_back(encode(item));
    return array;
  } else if constexpr (codec::kIs<T, std::map>) {
    Object object;
    for (const auto& [key, item] : value) object[key] = encode(item);
    return object;
  } else {
    return value;
  }
}

// Appends bytes that differ whenever the value's encoding does, at a small part of its cost. They
// are good only for comparing.
template <class T>
void append_imprint(std::string& out, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (DescribedStruct<T>) {
    boost::mp11::mp_for_each<codec::Members<T>>(
        [&](auto member) { append_imprint(out, value.*member.pointer); });
  } else if constexpr (std::same_as<T, std::string>) {
    append_imprint(out, value.size());
    out += value;
  } else if constexpr (codec::kIs<T, std::optional>) {
    append_imprint(out, value.has_value());
    if (value) append_imprint(out, *value);
  } else if constexpr (codec::kIs<T, std::pair>) {
    append_imprint(out, value.first);
    append_imprint(out, value.second);
  } else if constexpr (codec::kIs<T, std::vector> || codec::kIs<T, std::map>) {
    append_imprint(out, value.size());
    for (const auto& item : value) append_imprint(out, item);
  } else {
    append_imprint(out, print_json(value));
  }
}

// The error names the path, as in "attachments.0.path must be a string".
template <class T>
Result<T> decode(View from, UnknownKeys unknown = UnknownKeys::ignore) {
  T value{};
  codec::Reader reader(unknown);
  if (from) reader.read(from, value);
  BERTH_TRY(reader.result());
  return value;
}

// Sets the members that `from` has. One that does not fit, as from a newer daemon, stays as it is.
template <class T>
void overlay(T& value, View from) {
  codec::Reader(UnknownKeys::ignore, true).read(from, value);
}

template <class T>
T decode_leniently(View from) {
  T value{};
  overlay(value, from);
  return value;
}

// For what berth stored itself.
template <class T>
Result<T> parse_as(std::string_view text) {
  const auto json = parse_stored_json(text);
  BERTH_TRY(json);
  return decode<T>(*json);
}

}  // namespace berth
