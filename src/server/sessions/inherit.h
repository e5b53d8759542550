// A session's history, as a fork of it inherits it.
#pragma once

#include <stop_token>
#include <string>

#include "base/limits.h"
#include "core/fork.h"
#include "journal/journal.h"

namespace berth::daemon {

inline constexpr std::size_t kMaxInheritedBytes = 512 * kMiB;

// The turns up to and including `last_turn`, or with none all that have ended. It has only the
// messages that reached the agent, and no turn that was taken out of the conversation.
Result<core::Inheritance> inherit(journal::Journal& journal, const journal::EventRange& history,
                                  const std::string& last_turn, const std::stop_token& stop);

}  // namespace berth::daemon
