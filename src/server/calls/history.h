// Questions to all of history. Each reads the journal on a connection of its own, as a chore.
#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/codec.h"
#include "journal/journal.h"

namespace berth::daemon::history {

struct Search {
  std::string text;
  std::int64_t limit = 50;
};
BOOST_DESCRIBE_STRUCT(Search, (), (text, limit))

struct Usage {
  Millis since = 0;
  std::int64_t utc_offset = 0;  // In minutes. It says where days begin.
};
BOOST_DESCRIBE_STRUCT(Usage, (), (since, utc_offset))

// `number` 0 is every session.
Result<Object> search(journal::Journal& journal, std::int64_t number, const Search& search,
                      const std::stop_token& stop);
Result<Object> usage(journal::Journal& journal, const Usage& wanted, const std::stop_token& stop);

// The changes that the agent reported making, one after another, as a diff.
Result<std::string> edits(journal::Journal& journal, std::int64_t number,
                          const std::stop_token& stop);

Result<Object> back_up(journal::Journal& journal, const std::string& path);

}  // namespace berth::daemon::history
