#include "search/words.h"

#include "api/events.h"

namespace berth::search {
namespace {

namespace events = api::events;

std::string line_of(std::string_view text) { return text.empty() ? "" : std::string(text) + "\n"; }

std::string words_in(const api::Message& message) {
  return line_of(message.display_text.value_or("")) + line_of(message.text);
}

std::string words_in(const events::MessageChanged& edit) { return line_of(edit.text.value_or("")); }

std::string words_in(const events::ItemCompleted& item) {
  std::string text = line_of(item.command.empty() ? item.title : item.command) + line_of(item.text);
  for (const api::PlanStep& step : item.steps.value_or(std::vector<api::PlanStep>()))
    text += line_of(step.text);
  for (const api::FileChange& change : item.changes) text += line_of(change.path) + change.diff;
  return text;
}

template <class Data>
Data data_in(const journal::EventRow& event) {
  return decode_leniently<Data>(parse_stored_json(event.data).value_or(Json()));
}

}  // namespace

std::optional<Words> words_of(const journal::EventRow& event) {
  if (event.type == events::MessageAccepted::kType)
    return Words{"message", words_in(data_in<events::MessageAccepted>(event))};
  if (event.type == events::MessageChanged::kType)
    return Words{"message", words_in(data_in<events::MessageChanged>(event))};
  if (event.type != events::ItemCompleted::kType) return std::nullopt;
  const auto item = data_in<events::ItemCompleted>(event);
  return Words{std::string(name_of(item.kind)), words_in(item)};
}

}  // namespace berth::search
