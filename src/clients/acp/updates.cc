#include "acp/updates.h"

#include <fmt/format.h>

#include <charconv>

#include "base/text.h"
#include "protocols/acp.h"
#include "protocols/mcp.h"

namespace berth::bridges::acp {
namespace {

namespace events = api::events;
using protocols::mcp::text_block;

bool is_said(const api::ItemEntry& item) {
  return item.is_prose() || (item.kind == api::ItemKind::plan && !item.steps);
}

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

std::vector<Object> Updates::translate(const api::Event& event) {
  const api::Change change = transcript_.take(event);
  if (change.item != nullptr) {
    on_item(event, change);
  } else if (change.arrival != api::Change::Arrival::none) {
    const api::MessageEntry& message = *change.message;
    if (message.message != omitted_) say("user_message_chunk", message.message, message.shown());
  } else if (event.is<events::TurnEnded>()) {
    if (const View context = View(event.data)["context"];
        context["usedTokens"] && context["limitTokens"]) {
      out_.push_back({{"sessionUpdate", "usage_update"},
                      {"used", context["usedTokens"].json()},
                      {"size", context["limitTokens"].json()}});
    }
  } else if (const auto notice = event.as<events::Notice>()) {
    say("agent_thought_chunk", fmt::format("n{}", event.seq), notice->text + '\n');
  } else if (const auto changed = event.as<events::SessionChanged>();
             changed && changed->title && std::exchange(title_, *changed->title) != title_) {
    out_.push_back({{"sessionUpdate", "session_info_update"}, {"title", title_}});
  }
  return std::exchange(out_, {});
}

std::vector<Object> Updates::go_live() {
  is_live_ = true;
  for (const auto& [id, item] : transcript_.open_items()) {
    if (is_said(item)) say(item, item.text);
  }
  return std::exchange(out_, {});
}

void Updates::say(std::string_view type, const std::string& id, std::string_view text) {
  if (!text.empty())
    out_.push_back({{"sessionUpdate", type}, {"messageId", id}, {"content", text_block(text)}});
}

void Updates::say(const api::ItemEntry& item, std::string_view text) {
  // An editor would take a sub-agent's words for the answer.
  const bool is_thought = item.kind == api::ItemKind::reasoning || !item.subagent.empty();
  say(is_thought ? "agent_thought_chunk" : "agent_message_chunk", item.item, text);
}

void Updates::on_item(const api::Event& event, const api::Change& change) {
  const api::ItemEntry& item = *change.item;
  if (item.kind == api::ItemKind::tool || item.kind == api::ItemKind::file_change) {
    if (!event.is<events::ItemDelta>()) on_tool(event, item);
  } else if (is_said(item)) {
    if (is_live_ && change.is_rewritten) say(item, "\n\n");
    if (is_live_ || item.status) say(item, is_live_ ? change.added : std::string_view(item.text));
  } else if (item.steps && item.status) {
    out_.push_back(protocols::acp::plan_update(encode(item.steps)));
  }
}

// ACP's updates are partial too, so this has only what the event changed.
void Updates::on_tool(const api::Event& event, const api::ItemEntry& item) {
  const View data = event.data;
  Object call{{"sessionUpdate", "tool_call_update"}, {"toolCallId", data["item"].text()}};
  if (event.is<events::ItemStarted>()) {
    merge(call, {{"sessionUpdate", "tool_call"}, {"title", "Tool"}, {"status", "in_progress"}});
  }
  if (!event.is<events::ItemUpdated>()) call["kind"] = kind_of(data);
  put(call, "title", data["title"].text());
  put(call, "rawInput", data["input"]);
  if (data["command"] && !data["input"])
    call["rawInput"] = Object{{"command", data["command"].text()}};
  Array content;
  for (const View change : data["changes"].items()) {
    if (change["path"]) content.emplace_back(diff_of(change));
  }
  if (!data["text"].text().empty() || data["tail"])
    content.emplace_back(content_of(item.text + item.tail));
  if (!content.empty()) call["content"] = std::move(content);
  if (event.is<events::ItemCompleted>())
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

Object prompt_response(const Json& id, const events::TurnEnded& ended) {
  const api::Outcome outcome = ended.outcome;
  std::optional<api::Fault> fault = ended.error;
  if (!fault && (outcome == api::Outcome::lost || outcome == api::Outcome::failed)) {
    fault = api::Fault{api::Cause::exit, "the agent was lost; send the message again"};
  }
  return protocols::acp::prompt_reply(id, outcome, fault, ended.usage.value_or(api::Usage{}));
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
