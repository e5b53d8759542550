// Splits bytes into server-sent events. No I/O.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/limits.h"

namespace berth::models {

// Of one event, and so of one line. Some servers send a whole call in one.
inline constexpr std::size_t kMaxEventBytes = 16 * kMiB;

class SseParser {
 public:
  using OnEvent = std::function<void(std::string_view type, std::string_view data)>;

  explicit SseParser(OnEvent on_event) : on_event_(std::move(on_event)) {}

  // False once an event is over kMaxEventBytes. Feed it no more then.
  [[nodiscard]] bool feed(std::string_view bytes);

  // Gives a last event that no blank line followed. It may be cut short.
  void finish();

 private:
  void end_line();

  OnEvent on_event_;
  std::string line_;
  std::string type_;
  std::string data_;  // Each line with its newline.
  bool first_line_ = true;
  bool after_cr_ = false;
};

}  // namespace berth::models
