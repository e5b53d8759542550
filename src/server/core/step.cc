#include "core/step.h"

#include <algorithm>
#include <ranges>

#include "base/limits.h"
#include "base/text.h"

namespace berth::core {
namespace {

// An item has at most five fields, which with its text stay below the frame limit.
constexpr std::size_t kMaxFieldBytes = 3 * kMiB;
// Leaves room for the envelopes around an event's data.
constexpr std::size_t kMaxFieldDepth = kMaxFrameDepth - 16;
constexpr std::size_t kMaxNoteBytes = 16 * kKiB;

// Spends `budget` on the value's printed size, and cuts what comes after it is gone.
void fit(Json& value, std::size_t& budget, std::size_t depth) {
  constexpr std::size_t kOverhead = 24;  // Punctuation, or a number.
  const auto spend = [&](std::size_t bytes) { budget -= std::min(budget, bytes + kOverhead); };
  if (depth == kMaxFieldDepth && value.is_structured()) value = print_json(value);

  if (auto* text = value.if_string()) {
    constexpr std::size_t kWorstEscape = 6;
    const std::size_t size = escaped_size(*text);
    if (size > budget) {
      const bool is_plain = escaped_size(prefix_within(*text, budget / 2)) <= budget;
      value = cut(*text, budget / (is_plain ? 2 : kWorstEscape));
    }
    spend(size);
  } else if (auto* array = value.if_array()) {
    auto* item = array->begin();
    for (spend(0); item != array->end() && budget > 0; ++item) fit(*item, budget, depth + 1);
    if (item == array->end()) return;
    array->erase(item, array->end());
    array->push_back(Object{{"cut", true}});
  } else if (auto* object = value.if_object()) {
    Object kept;
    for (auto& member : *object) {
      spend(escaped_size(member.key()));
      if (budget == 0) {
        kept["cut"] = true;
        break;
      }
      fit(member.value(), budget, depth + 1);
      kept[member.key()] = std::move(member.value());
    }
    value = std::move(kept);
  } else {
    spend(0);
  }
}

}  // namespace

void Step::emit_delta(std::string_view item, ItemKind kind, std::string_view text,
                      std::string_view turn, std::string_view subagent) {
  for (Event& event : std::views::reverse(events)) {
    if (!event.is<events::ItemDelta>()) break;
    if (View(event.data["item"]).text() == item) {
      event.data["text"].as_string().append(text);
      return;
    }
  }
  emit(events::ItemDelta{std::string(item), kind, std::string(text)}, turn, subagent);
}

bool Step::has_only_deltas() const {
  return !events.empty() && std::ranges::all_of(events, &Event::is<events::ItemDelta>) &&
         messages.empty() && replies.empty() && effects.empty();
}

bool was_issued(std::string_view id, char prefix, std::int64_t count) {
  const std::int64_t number = id.starts_with(prefix) ? to_integer(id.substr(1)).value_or(0) : 0;
  return number >= 1 && number <= count;
}

Object fit_fields(Object fields) {
  for (auto& field : fields) {
    std::size_t budget = kMaxFieldBytes;
    fit(field.value(), budget, 0);
  }
  return fields;
}

std::string fit_note(std::string_view text) { return cut(text, kMaxNoteBytes); }

}  // namespace berth::core
