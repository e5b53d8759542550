// The API's objects as a person reads them. Each function returns whole lines unless it says so.
#pragma once

#include <string>

#include "api/events.h"
#include "base/time.h"
#include "terminal/display.h"

namespace berth::views {

// What to type for a session, or for the session of a listed ask: its name, or else its number.
// Not a line.
std::string handle_of(View session);

// What an item does, as in "$ make". It is the agent's text, and may have many lines.
std::string label_of(const api::ItemFields& item);

// With commas between. Not lines.
std::string list_of(View words);
std::string abilities_of(View holder);

// As in "45s" or "3h". Not a line.
std::string span_of(Millis millis);

// As in "0.4s", "12s" or "3m 05s". Not a line.
std::string duration_of(Millis millis);

// As in "45% of 200k", or "12k" where the limit is unknown. Not a line.
std::string fullness_of(View context);

// As in "2030-01-31 12:00". Not a line.
std::string local_time(Millis wall);

// Its status; or its chore; or "retrying" or "silent" while its turn is stalled; or "background"
// while it is idle, and work of its agent's goes on.
std::string state_of(View session);
// When that began.
Millis state_since(View session);
// As in "5h", or else its name.
std::string window_of(View limit);
// As in "primary, 40% used, resets 2030-01-31 12:00". Not a line.
std::string describe_limit(View limit);

// Of an entry of `queue/list`. A steer that the agent has yet to take is "pending".
std::string_view waiting_state_of(View message);
// As in " until 2030-01-31 12:00" for a message that waits for a quota, and otherwise empty.
std::string until_in(View message);

// In the daemon's order of who needs a person most. `asks` are the entries of `ask/list`.
std::string render_sessions(const Style& style, View sessions, View asks, Millis now);
// `parent` is what to call the session that it was forked from, if any.
std::string render_session(const Style& style, View session, const std::string& parent, Millis now);

// As in "Session 3 is idle; last turn: completed."
std::string render_status(const Style& style, View session);

std::string render_queue(const Style& style, View messages);

std::string render_notice(const Style& style, const api::events::Notice& notice);

// As in "+12 -3", and as in "4, 7" for the sessions that changed one of its files too. Not lines.
std::string size_of(View changes);
std::string overlaps_of(View changes);

// The time, tokens and changed files of `turn.ended`, to end a line with.
std::string render_tally(View end);

// A turn's `error`.
std::string render_fault(const Style& style, View error);

}  // namespace berth::views
