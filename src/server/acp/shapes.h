// ACP's data shapes, to and from the core's. acp.cc has the conversation that uses them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "adapters/adapter.h"

namespace berth::adapters::acp {

Object describe(const McpServer& server);
// Whether a tool call is one of these tools of berth's MCP server, as opencode and Gemini CLI name
// them.
bool is_served(View call, const std::vector<std::string>& tools);

// The parameters of session/new, session/load or session/resume.
Object session_params(const Launch& launch);
// What gives the same to its own terminal UI.
std::map<std::string, std::string> variables_for_ui(const Launch& launch);
// An agent that is not `extended` takes any text that begins like a command for one.
Array prompt_of(const core::Content& content, bool is_extended);
// Takes out those that the agent cannot reach, with a notice of each.
void drop_http_servers(Object& params, Output& out);
// `can_compact` adds that command, for an agent that has it without listing it.
// What rules need to know of a session/request_permission. `servers` are the session's. An agent
// that `titles_commands` gives a command as its call's title, and nowhere else.
void add_matter(View request, const std::vector<std::string>& servers, bool titles_commands,
                core::AskRaised& ask);

core::CommandsListed commands_from(View update, bool can_compact);

// Something that a session can be set to, such as its model.
struct Setting {
  std::string option;  // The config option's id; empty where it has a method of its own.
  std::string initial;
  std::vector<core::Model> values;  // Not stored.
};
BOOST_DESCRIBE_STRUCT(Setting, (), (option, initial))

// From the reply that opened the session. `category` is "model", "mode" or "thought_level".
Setting setting_from(View session, std::string_view category);

// A tool_call, a tool_call_update, or the toolCall of a permission request.
core::ItemChanged item_from(View call);
std::string item_key(View call);

// Adds an update of a replayed history to `turns`.
void add_replayed(std::vector<core::PastTurn>& turns, View update);
std::vector<core::Adoptable> conversations_from(View sessions);

// Gemini CLI tells of a retry in a thought, as in "[Retry 1/10] ...".
std::optional<core::Retrying> retry_in(std::string_view thought);
core::TurnEnded end_from(std::string_view stop_reason);
core::Fault fault_of(View error);
core::Usage usage_from(View usage, bool thoughts_apart);

// Of a permission request. Their ids differ from agent to agent.
View option_of(View options, std::string_view kind);
// The reply to session/request_permission.
Object permission_reply(View options, const core::Resolve& resolve, bool takes_reason);

}  // namespace berth::adapters::acp
