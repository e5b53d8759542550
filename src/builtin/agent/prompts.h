// All that the agent tells a model in its own words.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/message.h"

namespace berth::builtin {

enum class Mode : std::uint8_t { usual, plan, autopilot };

struct Briefing {
  std::string cwd;
  std::string home;
  std::string instructions;
  Mode mode = Mode::usual;
  bool is_subagent = false;
};

// With the AGENTS.md of the home, and of each folder from the repository's root down to `cwd`.
std::string system_prompt(const Briefing& briefing);

inline constexpr std::string_view kCarryOn =
    "Carry on with the task. Once it is done, or cannot be done, call task_finish.";

inline constexpr std::string_view kSummarize =
    "You summarize a conversation between a user and a coding agent, so that the agent can go on "
    "from the summary alone. Keep the user's goals and constraints, decisions, the files and "
    "commands that matter, what is done, and what is left. Reply with the summary only.";

// The conversation as plain text, which any model takes. Past `max_bytes` its middle is left out.
std::string transcript(std::span<const models::Message> messages, std::size_t max_bytes);

// The one message that stands for a conversation, with its latest request word for word.
models::Message after_compaction(std::string_view summary, std::span<const models::Block> request);

}  // namespace berth::builtin
