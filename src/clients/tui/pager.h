// Reads the pages that a scrollback slides over, one at a time. No I/O.
#pragma once

#include <functional>

#include "tui/screen.h"
#include "tui/scrollback.h"

namespace berth::tui {

class Pager {
 public:
  Pager(Calls& calls, Scrollback& scrollback, std::function<void(const Error&)> on_failure)
      : calls_(calls), scrollback_(scrollback), on_failure_(std::move(on_failure)) {}
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;

  // Each does nothing while a page is under way, or if there is none.
  void read_older(const Snapshot& session);
  void read_newer(const Snapshot& session);
  // After a failure, it reads nothing until this is called.
  void allow_retry() { has_failed_ = false; }

 private:
  bool begin(const Snapshot& session);
  template <class Params, class OnReply>
  void ask(const Params& params, OnReply on_reply);
  void read_back_to(std::int64_t last, std::optional<std::uint64_t> before, api::EntryPage later);

  Calls& calls_;
  Scrollback& scrollback_;
  std::function<void(const Error&)> on_failure_;
  std::size_t host_ = 0;
  std::string session_;
  bool is_reading_ = false;
  bool has_failed_ = false;
};

}  // namespace berth::tui
