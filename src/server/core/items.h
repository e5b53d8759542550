// The open items of a session's turn.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "core/step.h"
#include "core/windows.h"

namespace berth::core {

inline constexpr std::size_t kMaxOpenItems = 256;
inline constexpr std::size_t kMaxItemTextBytes = 48 * kMiB;  // As a JSON string.
inline constexpr std::size_t kMaxAnswerBytes = 32 * kKiB;
inline constexpr std::size_t kMaxLastTextBytes = kMiB;

struct Item {
  std::string id;
  std::string key;
  ItemKind kind = ItemKind::text;
  std::string subagent;
  std::size_t earlier_bytes = 0;  // Of its text that went into the items that it continues.
  bool slides = false;            // The agent sends only a window on the end of its text.
  std::size_t tail_bytes = 0;     // So much of that end is held as its tail.
  bool is_denied = false;

  // Not stored, since the item's events hold them already.
  Object fields;
  std::string text;
  std::string tail;  // Follows the text, until the agent sends another.
  std::size_t escaped_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(Item, (),
                      (id, key, kind, subagent, earlier_bytes, slides, tail_bytes, is_denied))

// The last that the agent said with no tool call in between.
struct FinalText {
  std::string text;
  bool is_followed = false;
};
BOOST_DESCRIBE_STRUCT(FinalText, (), (text, is_followed))

class Items {
 public:
  struct State {
    std::int64_t count = 0;
    std::vector<Item> open;
    std::optional<FinalText> final_text;   // Only kept where there is one.
    std::optional<std::string> last_text;  // While it is kept.
  };

  Items(State& state, Step& step) : state_(state), step_(step) {}

  // Takes the events of the open turn, in order, after the state was loaded.
  void recall(const Event& event);

  // Whether the report would leave a trace in the journal.
  bool matters(const ItemChanged& change) const;

  void append(const ItemDelta& delta, const std::string& turn);
  void change(const ItemChanged& change, const std::string& turn);

  // For an item that is long complete, and so needs no deltas.
  void recount(const PastEntry& entry, const std::string& turn);

  // Its approval was denied, so it is not completed on the mere word of its agent.
  void deny(std::string_view id);

  // Completes all with the text that they have.
  void close(ItemStatus status, const std::string& turn);

  // Keeps the main agent's last text until it is taken, but only the start of one over the limit.
  void keep_last_text() { state_.last_text.emplace(); }
  std::string take_last_text() {
    return std::exchange(state_.last_text, std::nullopt).value_or("");
  }

  const Item* find(const std::string& key) const;

 private:
  Item& open(Item item, const std::string& turn);
  void update(Item& item, Object fields, const std::string& turn);
  void add_text(Item& item, std::string_view text, const std::string& turn);
  void set_text(Item& item, const std::string& whole, bool is_final, const std::string& turn);
  void extend(Item& item, std::string_view text, std::size_t tail_bytes, const std::string& turn);
  void settle_tail(Item& item, const std::string& turn);
  void rewrite(Item& item, const Splice& splice, std::string_view rest, bool is_final,
               const std::string& turn);
  void emit_start(Item& item, const std::string& turn);
  void emit_completion(const Item& item, ItemStatus status, const std::string& turn);
  void note_final_text(const Item& item);

  State& state_;
  Step& step_;
};
BOOST_DESCRIBE_STRUCT(Items::State, (), (count, open, final_text, last_text))

}  // namespace berth::core
