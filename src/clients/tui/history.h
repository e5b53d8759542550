// A session's recent events, as rows that can be set again at any width. No I/O.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/json.h"
#include "base/limits.h"
#include "tui/layout.h"

namespace berth::tui {

// Past it the oldest go.
inline constexpr std::size_t kMaxBlocks = 1000;
// Of a longer text only the end is kept. `berth log` has the rest.
inline constexpr std::size_t kMaxBlockBytes = 64 * kKiB;

class History {
 public:
  // The events may start anywhere, and an item's deltas may be missing.
  void add(View event);

  // Folded, a tool call is one row, and reasoning and long diffs show only in part.
  bool is_folded() const { return is_folded_; }
  void toggle_folding();

  // Sets whatever has changed, and gives the number of rows.
  std::size_t lay_out(const Style& style);
  Lines rows(std::size_t first, std::size_t count) const;

 private:
  struct Block {
    std::string kind;  // An item's kind, "message", or the type of the event.
    std::string item;
    Json fields = Object{};
    std::string text;
    bool is_cut = false;
    bool is_indented = false;
    std::optional<Lines> rows;
  };

  Block& push(std::string_view kind, View event);
  void add_item(View event);
  void add_message(View event);
  Lines render(const Style& style, const Block& block) const;
  Lines render_work(const Style& style, const Block& block) const;

  std::deque<Block> blocks_;
  // Until they run or are resolved. The daemon limits the number of both.
  std::map<std::string, std::string> messages_;
  std::map<std::string, std::string> asks_;
  std::size_t columns_ = 0;
  bool is_folded_ = true;
};

}  // namespace berth::tui
