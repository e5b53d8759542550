// Prints one session's transcript for a person, as its events come.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "api/transcript.h"
#include "terminal/display.h"

namespace berth::cli {

class Printer {
 public:
  enum class Stream : std::uint8_t {
    reply,     // The agent's text, and nothing else.
    progress,  // All the rest.
  };

  struct Options {
    Style style;                   // Of the progress stream. The reply has none.
    bool shows_messages = false;   // Whether it shows what the agent was sent.
    bool shares_a_screen = false;  // Whether the two streams end up interleaved.
    Json session;                  // It tells which turns were taken back.
  };

  using Write = std::function<void(Stream, std::string_view)>;

  Printer(Options options, Write write);

  // The events may start anywhere, and an item's deltas may be missing.
  void render(const api::Event& event);
  // Prints nothing of it, but knows it when a later event refers to it.
  void pass_over(const api::Event& event) { transcript_.take(event); }

  // Ends a line that is still open.
  void finish();

 private:
  void render_own(const api::Event& event);
  void render_indented(const api::Event& event);
  void render_start(const api::Event& event, const api::events::TurnStarted& start);
  void render_message(const api::Event& event, const api::Change& change);
  void render_prose(const api::Change& change);
  void render_work(const api::ItemEntry& item);
  void render_ask(const api::Event& event, const api::AskEntry& ask);

  void write_lines(std::string_view lines);
  void write_prose(const std::string& id, Stream stream, std::string_view text);
  void end_line(Stream stream);

  Options options_;
  Write write_;
  std::unique_ptr<Printer> subagents_;  // Writes through `write_`, indented.
  api::Transcript transcript_;
  std::map<std::string, std::string> headings_;  // Of the open items, as last shown.
  std::string last_item_;                        // The item that wrote last, if it was one.
  std::string last_asked_;  // The detail of the ask that wrote last, if it was one.
  bool reply_line_open_ = false;
  bool progress_line_open_ = false;
  bool is_blank_ = true;
  bool is_in_past_ = false;  // The last turn took place outside the session.
};

}  // namespace berth::cli
