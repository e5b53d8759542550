// The process's standard streams.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "terminal/display.h"

namespace berth::cli {

class Console {
 public:
  Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { hide_input(false); }

  const Style& out_style() const { return out_style_; }
  const Style& err_style() const { return err_style_; }
  bool shares_a_screen() const { return shares_a_screen_; }

  // Results go to stdout, which is buffered until `flush`.
  void print(std::string_view text);
  void print_line_of(View json);
  // Fails if anything printed so far could not be written.
  Result<> flush();

  // All else goes to stderr.
  void tell(std::string_view text);
  // The terminal does not show the line that is typed at a secret one.
  void prompt(std::string_view text, bool is_secret);
  // What to do next. Only a terminal gets it.
  void hint(std::string_view text);

  // Whether a person can be asked: stdin and stderr are a terminal, and we are in its foreground.
  static bool is_interactive();
  // So that what was typed before a prompt appeared cannot answer it.
  static void discard_typed_input();
  // A line from the terminal; nothing at Ctrl-D, or when it has closed.
  std::optional<std::string> read_line();
  static Result<std::string> read_all_input();

 private:
  void hide_input(bool hides);

  Style out_style_;
  Style err_style_;
  bool shares_a_screen_;
  bool hides_input_ = false;
  std::string buffer_;
  Result<> written_;
};

}  // namespace berth::cli
