// Pages of a session's history: its events, or the entries that they fold into.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "calls/entries.h"
#include "calls/handlers.h"
#include "core/rewind.h"

namespace berth::daemon {
namespace {

// What a read may look at on the loop. One that needs more goes on as a job.
constexpr std::size_t kMaxEventsOnLoop = 2048;
constexpr std::size_t kMaxBytesOnLoop = kMiB;

class EventPage {
 public:
  EventPage(const api::ReadEvents& read, std::int64_t number, std::int64_t head)
      : types_(read.types),
        limit_(read.limit),
        head_(head),
        rest_{number, static_cast<std::int64_t>(read.after.value_or(0)),
              static_cast<std::int64_t>(
                  std::min<std::uint64_t>(read.before.value_or(INT64_MAX), head + 1)),
              read.before && !read.after} {}

  // Goes on for as long as `may_go_on` lets it. Returns whether the page is complete.
  Result<bool> fill(journal::Journal& journal, const journal::OnEvent& may_go_on) {
    bool is_cut_short = false;
    BERTH_TRY(journal.read(rest_, [&](const journal::EventRow& event) {
      is_cut_short = !may_go_on(event);
      if (is_cut_short) return false;
      (rest_.newest_first ? rest_.before : rest_.after) = event.seq;
      if (!is_among(types_, event.type)) return true;
      bytes_ += event.data.size();
      more_ = std::ssize(events_) == limit_ || (!events_.empty() && bytes_ > kMaxPageBytes);
      if (!more_) append_event(events_.emplace_back(), event);
      return !more_;
    }));
    return !is_cut_short;
  }

  std::string print() {
    if (rest_.newest_first) std::ranges::reverse(events_);
    return fmt::format(R"({{"events":[{}],"more":{},"seq":{}}})", fmt::join(events_, ","), more_,
                       head_);
  }

 private:
  std::vector<std::string> types_;
  std::int64_t limit_;
  std::int64_t head_;
  journal::EventRange rest_;
  std::vector<std::string> events_;
  std::size_t bytes_ = 0;
  bool more_ = false;
};

}  // namespace

Result<Printed> handle(const Call& call, const api::ReadEvents& read) {
  const auto page = std::make_shared<EventPage>(read, call.number(), call.as_of().seq);
  std::size_t events = 0;
  std::size_t bytes = 0;
  const auto is_complete = page->fill(call.context.journal, [&](const journal::EventRow& event) {
    bytes += event.data.size();
    return ++events <= kMaxEventsOnLoop && bytes <= kMaxBytesOnLoop;
  });
  BERTH_TRY(is_complete);
  if (*is_complete) return Printed{page->print()};
  return read_on(call, [page](journal::Journal& journal, const std::stop_token& stop) {
    return page->fill(journal, [&](const auto&) { return !stop.stop_requested(); }).map([&](bool) {
      return page->print();
    });
  });
}

Result<Printed> handle(const Call& call, const api::ReadEntries& read) {
  api::EntryPage page{call.as_of()};
  if (!read.before) page.waiting = call.hosted->session().queue().list(true);
  return read_on(call, [read, number = call.number(), page = std::move(page),
                        taken_back = call.hosted->state().taken_back](journal::Journal& journal,
                                                                      const std::stop_token& stop) {
    return read_entries(journal, number, read, page, stop).map([&](api::EntryPage filled) {
      for (api::Entry& entry : filled.entries)
        entry.taken_back = core::taken_back_of(taken_back, entry.turn.value_or(""));
      return print_json(encode(filled));
    });
  });
}

}  // namespace berth::daemon
