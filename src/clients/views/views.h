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

// As in "2030-01-31 12:00". Not a line.
std::string local_time(Millis wall);

// Its status; or its chore; or "retrying" or "silent" while its turn is stalled.
std::string state_of(View session);
// When that began.
Millis state_since(View session);
// As in "primary, 40% used, resets 2030-01-31 12:00". Not a line.
std::string describe_limit(View limit);

// As in " until 2030-01-31 12:00" for a message that waits for a quota, and otherwise empty.
std::string until_in(View message);

// In the daemon's order of who needs a person most.
std::string render_sessions(const Style& style, View sessions, Millis now);
// `parent` is what to call the session that it was forked from, if any.
std::string render_session(const Style& style, View session, const std::string& parent, Millis now);

// As in "Session 3 is idle; last turn: completed."
std::string render_status(const Style& style, View session);

std::string render_queue(const Style& style, View messages);

// The data of `ask.opened`, with all that there is to approve or answer.
std::string render_ask(const Style& style, View ask);

// An entry of `ask/list`, under the name of its session.
std::string render_listed_ask(const Style& style, View ask, Millis now);

// The commands that answer an ask.
std::string render_how_to_answer(const Style& style, const std::string& handle, View ask);

std::string render_notice(const Style& style, const api::events::Notice& notice);

// As in "+12 -3", and as in "4, 7" for the sessions that changed one of its files too. Not lines.
std::string size_of(View changes);
std::string overlaps_of(View changes);

// A turn's `usage`, to end a line with.
std::string render_spending(View usage);

// A turn's `error`.
std::string render_fault(const Style& style, View error);

}  // namespace berth::views
