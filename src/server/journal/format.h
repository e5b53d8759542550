// The journal's tables, and the way to them from each earlier format.
#pragma once

#include "journal/database.h"

namespace berth::journal {

// In `PRAGMA user_version`.
inline constexpr int kFormat = 2;

// Checks that the file is ours and not from the future, and brings it to kFormat. A file that is
// refused is left untouched, and a migration happens whole or not at all. If the file has at most
// `max_checked_bytes`, all its tables but the events are checked.
Result<> prepare_file(Database& database, const std::string& path, const std::string& new_id,
                      std::size_t max_checked_bytes);

// `table` is empty for the whole file.
Result<> check_pages(Database& database, const std::string& table = {});
// Damage among the events hurts only the sessions that they belong to.
Result<> check_all_but_events(Database& database);

}  // namespace berth::journal
