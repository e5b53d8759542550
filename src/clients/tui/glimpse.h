// The end of one session's transcript, for the picker. No I/O.
#pragma once

#include "tui/screen.h"
#include "tui/scrollback.h"

namespace berth::tui {

// How often it is read again during a turn.
inline constexpr Millis kGlimpseMillis = 500;

class Glimpse {
 public:
  explicit Glimpse(Calls& calls) : calls_(calls) {}
  Glimpse(const Glimpse&) = delete;
  Glimpse& operator=(const Glimpse&) = delete;

  void outdate(const Snapshot& changed) { is_old_ = is_old_ || changed.number() == number_; }
  // Its last rows. There are none until it has been read.
  Lines draw(const Style& style, const Snapshot& session, std::size_t rows, Millis steady);

 private:
  Calls& calls_;
  std::string number_;
  Scrollback scrollback_;
  Millis read_at_ = 0;
  bool is_old_ = false;
  bool is_reading_ = false;
};

}  // namespace berth::tui
