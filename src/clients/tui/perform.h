// Makes a screen's call. It blocks.
#pragma once

#include "connection/client.h"
#include "tui/screen.h"

namespace berth::tui {

// A new session gets its machine's environment, and its folder is taken as a shell there would.
Result<Json> perform(const client::Client& client, Call call, const client::Until& until);

}  // namespace berth::tui
