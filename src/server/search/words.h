// The text in which a search looks.
#pragma once

#include <optional>
#include <string>

#include "journal/journal.h"

namespace berth::search {

struct Words {
  std::string kind;  // An item's, or "message".
  std::string text;
};

// Nothing for an event that is never found. A change to it needs a new kIndexFormat.
std::optional<Words> words_of(const journal::EventRow& event);

}  // namespace berth::search
