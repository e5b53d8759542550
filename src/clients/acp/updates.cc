#include "acp/updates.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"
#include "protocols/acp.h"
#include "protocols/mcp.h"

namespace berth::bridges::acp {
namespace {

using protocols::mcp::text_block;

Object content_of(std::string_view text) {
  return {{"type", "content"}, {"content", text_block(text)}};
}

// ACP wants two texts, so these are what the hunks show of them.
Object diff_of(View change) {
  std::string before;
  std::string after;
  for (const std::string_view line : split_lines(change["diff"].text())) {
    if (line.starts_with(' ') || line.starts_with('-')) before += line.substr(1);
    if (line.starts_with(' ') || line.starts_with('+')) after += line.substr(1);
  }
  return {
      {"type", "diff"}, {"path", change["path"].text()}, {"oldText", before}, {"newText", after}};
}

std::string_view kind_of(View item) {
  if (item["kind"].text() == "file_change") return "edit";
  if (item["command"]) return "execute";
  const std::string name = to_lower(item["name"].text());
  if (name == "read" || name == "view") return "read";
  return is_one_of(name, {"search", "grep", "glob"}) ? "search" : "other";
}

std::string path_from(std::string_view uri) {
  std::string path;
  for (std::size_t at = uri.find('/', std::string_view("file://").size()); at < uri.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = uri.data() + at + 1;
    const bool is_escape = uri[at] == '%' && at + 2 < uri.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    path += is_escape ? static_cast<char>(byte) : uri[at];
    if (is_escape) at += 2;
  }
  return path;
}

Object blob_of(std::string_view media_type, std::string_view data, std::string_view name) {
  Object blob{{"type", "blob"}, {"mediaType", media_type}, {"data", data}};
  put(blob, "name", name);
  return blob;
}

}  // namespace

std::vector<Object> Updates::translate(View event) {
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  const std::string_view kind = data["kind"].text();
  if (type.starts_with("message.") || type == "turn.started") {
    on_message(type, event);
  } else if (type == "notice") {
    say("agent_thought_chunk", fmt::format("n{}", event["seq"].integer().value_or(0)),
        data["text"].string() + '\n');
  } else if (type == "session.changed" && data["title"] &&
             std::exchange(title_, data["title"].string()) != title_) {
    out_.push_back({{"sessionUpdate", "session_info_update"}, {"title", title_}});
  } else if (!type.starts_with("item.") || kind == "other") {
    return {};
  } else if (kind == "tool" || kind == "file_change") {
    on_tool(type, data);
  } else if (!data["steps"]) {
    on_prose(type, event);
  } else if (type == "item.completed") {
    out_.push_back(protocols::acp::plan_update(data["steps"]));
  }
  return std::exchange(out_, {});
}

std::vector<Object> Updates::go_live() {
  is_live_ = true;
  for (auto& [id, prose] : prose_) flush(id, prose);
  return std::exchange(out_, {});
}

void Updates::say(std::string_view type, const std::string& id, std::string_view text) {
  if (!text.empty())
    out_.push_back({{"sessionUpdate", type}, {"messageId", id}, {"content", text_block(text)}});
}

// A message is shown where it reaches the agent, and not where it was queued.
void Updates::on_message(std::string_view type, View event) {
  const View data = event["data"];
  const std::string id = data["message"].string();
  const std::string_view state = data["state"].text();
  if (type == "message.accepted" || (data["text"] && messages_.contains(id))) {
    messages_[id] = data[data["displayText"] ? "displayText" : "text"].text();
  }
  if (type == "turn.started" || (state == "delivered" && (event["turn"] || data["turn"]))) {
    if (const auto message = messages_.extract(id)) say("user_message_chunk", id, message.mapped());
  }
  if (is_one_of(state, {"withdrawn", "rejected", "unconfirmed"})) messages_.erase(id);
}

void Updates::on_prose(std::string_view type, View event) {
  const View data = event["data"];
  const std::string id = data["item"].string();
  Prose& prose = prose_[id];
  // An editor would take a sub-agent's words for the answer.
  prose.is_thought = data["kind"].text() == "reasoning" || event["subagent"];
  const std::string_view text = data["text"].text();
  if (type == "item.delta") prose.held += text;
  if (type == "item.completed") prose.held = text.substr(std::min(prose.sent_bytes, text.size()));
  if (is_live_ || type == "item.completed") flush(id, prose);
  if (type == "item.completed") prose_.erase(id);
}

void Updates::flush(const std::string& id, Prose& prose) {
  prose.sent_bytes += prose.held.size();
  say(prose.is_thought ? "agent_thought_chunk" : "agent_message_chunk", id,
      std::exchange(prose.held, ""));
}

void Updates::on_tool(std::string_view type, View data) {
  if (type == "item.delta") return;
  Object call{{"sessionUpdate", "tool_call_update"}, {"toolCallId", data["item"].text()}};
  if (type == "item.started") {
    merge(call, {{"sessionUpdate", "tool_call"}, {"title", "Tool"}, {"status", "in_progress"}});
  }
  if (type != "item.updated") call["kind"] = kind_of(data);
  put(call, "title", data["title"].text());
  put(call, "rawInput", data["input"]);
  if (data["command"] && !data["input"])
    call["rawInput"] = Object{{"command", data["command"].text()}};
  Array content;
  for (const View change : data["changes"].items()) {
    if (change["path"]) content.emplace_back(diff_of(change));
  }
  if (!data["text"].text().empty()) content.emplace_back(content_of(data["text"].text()));
  if (!content.empty()) call["content"] = std::move(content);
  if (type == "item.completed")
    call["status"] = data["status"].text() == "completed" ? "completed" : "failed";
  out_.push_back(std::move(call));
}

Result<Object> message_from(View params) {
  std::string text;
  Array attachments;
  for (const View block : params["prompt"].items()) {
    const std::string_view type = block["type"].text();
    const View resource = block["resource"];
    if (type == "text") {
      text += block["text"].text();
    } else if (type == "image") {
      attachments.emplace_back(blob_of(block["mimeType"].text(), block["data"].text(), ""));
    } else if (type == "resource_link" && block["uri"].text().starts_with("file://")) {
      const std::string_view uri = block["uri"].text();
      attachments.emplace_back(
          Object{{"type", "file"}, {"path", path_from(uri.substr(0, uri.find_first_of("#?")))}});
    } else if (type == "resource_link") {
      text += block["uri"].text();
    } else if (type == "resource" && resource["blob"]) {
      attachments.emplace_back(
          blob_of(resource["mimeType"].text(), resource["blob"].text(), resource["uri"].text()));
    } else if (type == "resource") {
      const std::string quoted =
          fmt::format("From {}:\n{}", resource["uri"].text(), resource["text"].text());
      attachments.emplace_back(blob_of("text/plain", to_base64(quoted), resource["uri"].text()));
    } else {
      return fail(ErrorKind::invalid,
                  "a prompt takes text, images, links and resources; leave the rest out");
    }
  }
  return Object{{"text", text}, {"attachments", std::move(attachments)}};
}

Object prompt_response(const Json& id, View ended) {
  const auto outcome =
      enum_named<api::Outcome>(ended["outcome"].text()).value_or(api::Outcome::failed);
  auto fault = decode<std::optional<api::Fault>>(ended["error"]).value_or(std::nullopt);
  if (!fault && (outcome == api::Outcome::lost || outcome == api::Outcome::failed)) {
    fault = api::Fault{api::Cause::exit, "the agent was lost; send the message again"};
  }
  return protocols::acp::prompt_reply(id, outcome, fault,
                                      decode<api::Usage>(ended["usage"]).value_or(api::Usage{}));
}

Object permission_request(View ask) {
  // The command or diff goes with it, since that is what is being approved.
  const Object call{{"toolCallId", ask[ask["item"] ? "item" : "ask"].text()},
                    {"title", ask["title"].text()},
                    {"content", Array{content_of(fenced(ask["detail"].text()))}}};
  return {{"toolCall", call}, {"options", protocols::acp::permission_options()}};
}

Object decision_from(View reply) {
  const std::string_view chosen = protocols::acp::chosen_option(reply);
  return {{"decision", chosen == "allow_once"     ? "allow"
                       : chosen == "allow_always" ? chosen
                                                  : "deny"}};
}

Object answers_from(View reply, std::size_t count) {
  if (reply["action"].text() != "accept") return {{"decision", "deny"}};
  Array answers;
  for (std::size_t index = 0; index < count; ++index)
    answers.emplace_back(protocols::acp::form_answer(reply, index).text());
  return {{"answers", std::move(answers)}};
}

}  // namespace berth::bridges::acp
