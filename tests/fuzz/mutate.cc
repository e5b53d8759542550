#include <array>
#include <limits>

#include "base/text.h"
#include "fuzz/fuzz.h"

namespace berth::fuzz {
namespace {

void collect(Json& value, std::vector<Json*>& parts) {
  parts.push_back(&value);
  if (Array* array = value.if_array()) {
    for (Json& item : *array) collect(item, parts);
  } else if (Object* object = value.if_object()) {
    for (auto& member : *object) collect(member.value(), parts);
  }
}

// A line's JSON, and what comes before it, such as "data: ".
struct Line {
  explicit Line(std::string_view text) : lead(text.substr(0, text.find('{'))) {
    json = parse_json(text.substr(lead.size())).value_or(Json());
    collect(json, parts);
  }

  std::string lead;
  Json json;
  std::vector<Json*> parts;
};

Json odd_value(std::minstd_rand& random) {
  using Integer = std::numeric_limits<std::int64_t>;
  const std::array<Json, 13> values{
      nullptr, true,           false,          0,  -1,      1,       0.5,
      1e308,   Integer::max(), Integer::min(), "", Array{}, Object{}};
  return values.at(random() % values.size());
}

}  // namespace

std::string mutate_lines(std::string_view text, const std::vector<std::string>& words,
                         std::minstd_rand& random) {
  std::vector<std::string_view> lines = split_lines(text);
  if (lines.empty()) return "{}\n";
  const auto pick = [&](const auto& items) { return items[random() % items.size()]; };
  const auto word = [&] { return words.empty() ? "word" : pick(words); };
  const auto at = lines.begin() + static_cast<std::ptrdiff_t>(random() % lines.size());
  Line line(*at);
  std::string changed;
  if (const auto choice = random() % 6; choice == 0) {
    lines.erase(at);
  } else if (choice == 1 || line.json.is_null()) {
    lines.insert(at, pick(lines));
  } else {
    const Line other(pick(lines));
    Json value = choice == 2 ? Json(word()) : choice == 3 ? *pick(other.parts) : odd_value(random);
    Json& part = *pick(line.parts);
    if (part.is_object() && random() % 4 != 0) {
      part.get_object()[word()] = std::move(value);
    } else if (part.is_array() && random() % 4 != 0) {
      part.get_array().push_back(std::move(value));
    } else {
      part = std::move(value);
    }
    *at = changed = line.lead + print_json(line.json) + "\n";
  }
  std::string result;
  for (const std::string_view one : lines) result += one;
  return result;
}

}  // namespace berth::fuzz
