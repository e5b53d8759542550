// One session's history above an editor, with its open ask between them. No I/O. As with the
// picker, its owner draws it after an update and before the next key.
#pragma once

#include <optional>
#include <string>

#include "tui/ask_panel.h"
#include "tui/pager.h"
#include "tui/review.h"
#include "tui/screen.h"
#include "tui/scrollback.h"

namespace berth::tui {

class Chat {
 public:
  explicit Chat(Calls& calls);
  Chat(const Chat&) = delete;
  Chat& operator=(const Chat&) = delete;

  // It needs one before it is drawn.
  void update(Snapshot session);
  // The newest entries, and then each event after them.
  void open(api::EntryPage page) { scrollback_.open(std::move(page)); }
  void add(const api::Event& event) { scrollback_.add(event, !top_); }
  // Why the session cannot be reached, or empty once it can.
  void set_link(std::string problem) { problem_ = std::move(problem); }
  // Forgets all but the draft, to which a message that is still under way returns if it fails.
  void leave();

  void press(const Key& key, Millis steady);
  Frame draw(const Style& style, std::size_t rows, Time now);

  std::string unsent() const;

 private:
  void make(Call call, Notice done = {});
  void send(bool steers);
  void drop_panel();
  void go_to_end();
  bool scroll(const std::string& key);
  std::string render_header(const Style& style) const;
  Frame draw_foot(const Style& style, std::size_t rows, Millis steady);
  Hints hints() const;

  Calls& calls_;
  Snapshot session_;
  std::string problem_;
  Scrollback scrollback_;
  Pager pager_;
  std::optional<Scrollback::Place> top_;  // Unset while it keeps to the end.
  std::size_t last_top_ = 0;
  std::size_t page_rows_ = 1;
  std::optional<Review> review_;  // It has the screen and the keys.
  Editor editor_;
  std::optional<AskPanel> panel_;
  bool panel_has_keys_ = false;
  Notice notice_;
};

}  // namespace berth::tui
