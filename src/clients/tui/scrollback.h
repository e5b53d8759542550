// A session's recent events, as rows that can be set again at any width. No I/O.
#pragma once

#include <deque>
#include <string>
#include <variant>

#include "api/transcript.h"
#include "base/limits.h"
#include "tui/layout.h"

namespace berth::tui {

// Past it the oldest go.
inline constexpr std::size_t kMaxBlocks = 1000;
// Of a longer text only the end is kept. `berth log` has the rest.
inline constexpr std::size_t kMaxBlockBytes = 64 * kKiB;

class Scrollback {
 public:
  // The events may start anywhere, and an item's deltas may be missing.
  void add(const api::Event& event);

  // Folded, a tool call is one row, and reasoning and long diffs show only in part.
  bool is_folded() const { return is_folded_; }
  void toggle_folding();

  // Sets whatever has changed, and gives the number of rows.
  std::size_t lay_out(const Style& style);
  Lines rows(std::size_t first, std::size_t count) const;

 private:
  struct Said {
    std::string text;
  };
  struct Decided {
    Json resolution;
    std::string subject;
  };
  using Content =
      std::variant<Said, api::ItemEntry, Decided, api::events::TurnEnded, api::events::Notice>;

  struct Block {
    Content content;
    bool is_indented = false;
    bool is_cut = false;
    std::optional<Lines> rows;
  };

  Block& push(Content content, const api::Event& event);
  void add_item(const api::Event& event, const api::ItemEntry& item);
  void add_message(const api::Event& event, const api::Change& change);
  Lines render(const Style& style, const Block& block) const;
  Lines render_work(const Style& style, const api::ItemEntry& item) const;

  api::Transcript transcript_;
  std::deque<Block> blocks_;
  std::size_t columns_ = 0;
  bool is_folded_ = true;
};

}  // namespace berth::tui
