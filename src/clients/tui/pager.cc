#include "tui/pager.h"

#include "api/methods.h"

namespace berth::tui {

bool Pager::begin(const Snapshot& session) {
  if (is_reading_ || has_failed_) return false;
  host_ = session.host;
  session_ = session["id"].string();
  return true;
}

template <class Params, class OnReply>
void Pager::ask(const Params& params, OnReply on_reply) {
  Call call{host_, std::string(Params::kMethod.name), encode(params).as_object()};
  call.params["session"] = session_;
  call.on_reply = [this, then = std::move(on_reply)](const Result<Json>& reply) {
    is_reading_ = false;
    auto result =
        reply.and_then([](const Json& json) { return decode<api::ReplyTo<Params>>(json); });
    has_failed_ = !result;
    result ? then(std::move(*result)) : on_failure_(result.error());
  };
  is_reading_ = true;
  calls_.push_back(std::move(call));
}

void Pager::read_older(const Snapshot& session) {
  if (!scrollback_.has_older() || !begin(session)) return;
  const std::int64_t first = scrollback_.first_seq();
  ask(api::ReadEntries{first, kPageEntries, kMaxBlockBytes}, [this, first](api::EntryPage page) {
    if (scrollback_.first_seq() == first) scrollback_.add_older(std::move(page));
  });
}

// Entries are paged only backwards, so the events that begin them say where the next page ends.
void Pager::read_newer(const Snapshot& session) {
  using namespace api::events;
  if (!scrollback_.has_newer() || !begin(session)) return;
  const std::int64_t last = scrollback_.last_seq();
  ask(api::ReadEvents{.after = static_cast<std::uint64_t>(last),
                      .types = types<ItemStarted, AskOpened, api::events::Notice, TurnEnded>(),
                      .limit = kPageEntries / 2},
      [this, last](const api::EventPage& page) {
        std::optional<std::uint64_t> before;
        if (page.more && !page.events.empty()) before = page.events.back().seq + 1;
        read_back_to(last, before, {});
      });
}

void Pager::read_back_to(std::int64_t last, std::optional<std::uint64_t> before,
                         api::EntryPage later) {
  ask(api::ReadEntries{before, kPageEntries, kMaxBlockBytes},
      [this, last, rest = std::move(later.entries)](api::EntryPage page) {
        if (scrollback_.last_seq() != last) return;
        const std::int64_t first = page.entries.empty() ? 0 : page.entries.front().seq;
        page.entries.insert(page.entries.end(), rest.begin(), rest.end());
        if (page.more && first > last) return read_back_to(last, first, std::move(page));
        scrollback_.add_newer(std::move(page));
      });
}

}  // namespace berth::tui
