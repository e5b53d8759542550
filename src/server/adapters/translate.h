// Translations that more than one protocol needs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/adapter.h"
#include "protocols/mcp.h"

namespace berth::adapters {

namespace mcp = protocols::mcp;
using mcp::text_block;

// Tells the cause from the HTTP status where there is one, and otherwise from the wording.
core::Fault fault_from(std::string message, std::optional<std::int64_t> http_status = {});

core::LaunchFailed launch_failure(std::string_view message, ErrorKind kind = ErrorKind::agent);
core::LaunchFailed resume_failure(std::string_view conversation, std::string_view message);

core::LaunchFailed signed_out(std::string_view agent);
// Adds the remedy to a fault that has the cause sign_in.
void add_sign_in(core::Fault& fault, std::string_view command);

// What the model is told of a denial.
std::string denial_text(const core::Resolve& resolve);

// `{name: {command, args, env}}`.
Object servers_by_name(const std::vector<McpServer>& servers);
std::vector<core::Model> models_from(View entries, std::string_view id_key,
                                     std::string_view name_key);
// `[{question, header, multiSelect, options: [{label, description}]}]`.
std::vector<core::Question> questions_from(View questions);

// From ISO 8601 in UTC, as in "2030-01-31" or "2030-01-31T12:00:00.000Z".
std::optional<Millis> millis_from_date(std::string_view date);
// Nothing unless it is a plausible Unix time.
std::optional<Millis> millis_from_seconds(View seconds);

// Moves a running total on to `latest`, and returns what was used in between.
core::Usage advance_total(core::Usage& total, const core::Usage& latest);

// An attachment that is not an image, as prose: a file's path, or a blob's text.
std::string attachment_text(const core::Attachment& attachment);

// The text of MCP content blocks, with a placeholder for each of another type.
std::string content_text(View blocks);

// One entry of a file change's `changes`.
Object change_between(std::string_view path, std::string_view before, std::string_view after);

// A whole plan. `text_key` names the member of each entry that holds its text.
core::ItemChanged plan_item(View entries, std::string_view text_key);

// Something that berth does not know, kept whole.
core::ItemChanged other_item(std::string_view name, View raw);

// An elicitation's form, as MCP and ACP define it: a question for each property of `schema`, or an
// approval if it has none.
core::AskRaised form_ask(std::string key, std::string_view message, View schema);
Object form_reply(const core::Resolve& resolve, View schema);

// The labels in an answer to a question that takes several: a comma-separated list.
std::vector<std::string> split_choices(std::string_view answer);

// The last few of some ids, for telling the tail of old work from new.
struct Recent {
  void add(std::string_view id);
  void remove(std::string_view id);
  bool has(std::string_view id) const;

  std::vector<std::string> ids;
};
BOOST_DESCRIBE_STRUCT(Recent, (), (ids))

}  // namespace berth::adapters
