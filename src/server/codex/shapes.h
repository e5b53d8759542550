// Codex's data shapes, to and from the core's. codex.cc has the conversation that uses them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/adapter.h"

namespace berth::adapters::codex {

// The parameters of thread/start, thread/resume or thread/fork.
// The permission profile that stands for berth's sandbox.
inline constexpr std::string_view kProfile = "berth";

Object thread_params(const Launch& launch);
Array input_of(const core::Content& content);

// From the reply to skills/list. `paths` gets each skill's.
core::CommandsListed commands_from(View listed, std::map<std::string, std::string>& paths);
Object review_target(std::string_view text);

core::ItemChanged item_from(View item, bool completed);
// The kind of item that a notification adds text to, if it does.
std::optional<core::ItemKind> delta_kind(std::string_view method);

core::Fault fault_of(View error);
core::TurnEnded end_from(View turn);
core::Usage usage_from(View tokens);
std::vector<core::Limit> limits_from(View snapshot);

// What a notification has to tell a person, if anything.
std::optional<core::Notice> notice_from(std::string_view method, View params);
// The questions of a message that Codex does not wait for an answer to, if it has any.
std::optional<core::AskRaised> questions_in(View item);

// Whether a notification of a turn is a known one that holds nothing for the journal.
bool is_bookkeeping(std::string_view method);

// A request of Codex's that waits for a person, with what its reply will need.
struct Asked {
  Json id;
  std::string method;
  Json subject;
};
BOOST_DESCRIBE_STRUCT(Asked, (), (id, method, subject))

// Nothing if the method is not an ask.
std::optional<core::AskRaised> ask_from(Asked& asked, View params);
Object reply_to(const Asked& asked, const core::Resolve& resolve);

}  // namespace berth::adapters::codex
