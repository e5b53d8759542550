// Turns one session's events into text for a person, as they come.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "terminal/display.h"

namespace berth::cli {

class Transcript {
 public:
  enum class Stream : std::uint8_t {
    reply,     // The agent's text, and nothing else.
    progress,  // All the rest.
  };

  struct Options {
    Style style;                   // Of the progress stream. The reply has none.
    bool shows_messages = false;   // Whether it shows what the agent was sent.
    bool shares_a_screen = false;  // Whether the two streams end up interleaved.
  };

  using Write = std::function<void(Stream, std::string_view)>;

  Transcript(Options options, Write write);

  // The events may start anywhere, and an item's deltas may be missing.
  void render(View event);

  // Ends a line that is still open.
  void finish();

 private:
  // An open item. The daemon limits their number and size.
  struct Item {
    bool seen_start = false;
    Json fields = Object{};
    std::string text;     // What its deltas have shown.
    std::string heading;  // As last shown.
  };

  void render_own(View event);
  void render_indented(View event);
  void render_message(View event);
  void render_start(View data);
  void render_item(std::string_view type, View data);
  void render_prose(const std::string& id, Item& item, std::string_view type, View data);
  void render_work(const std::string& id, Item& item, bool completed);
  void show_message(const std::string& id, std::string_view verb);

  void write_lines(std::string_view lines);
  void write_prose(const std::string& id, Stream stream, std::string_view text);
  void end_line(Stream stream);

  Options options_;
  Write write_;
  std::unique_ptr<Transcript> subagents_;  // Writes through `write_`, indented.
  std::map<std::string, Item> items_;
  std::map<std::string, std::string> waiting_;  // The text of messages that have not run yet.
  std::string last_item_;                       // The item that wrote last, if it was one.
  bool reply_line_open_ = false;
  bool progress_line_open_ = false;
  bool is_blank_ = true;
  bool is_in_past_ = false;  // The last turn took place outside the session.
};

}  // namespace berth::cli
