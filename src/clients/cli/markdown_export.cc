#include "cli/markdown_export.h"

#include <fmt/format.h>

#include "base/date.h"
#include "base/text.h"
#include "views/views.h"

namespace berth::cli {
namespace {

std::string code_block(std::string_view text, std::string_view language = "") {
  return trim(text).empty() ? "" : fenced(visible(text), language) + "\n\n";
}

std::string block_quote(std::string_view text) {
  std::string lines;
  const std::string shown = visible(trim(text));
  for (const std::string_view line : split_lines(shown)) lines.append("> ").append(line);
  return lines.empty() ? "" : lines + "\n\n";
}

std::string work_of(View item) {
  const std::string_view status = item["status"].text();
  std::string text =
      fmt::format("**{}**{}\n\n", one_line(item[item["name"] ? "name" : "kind"].text()),
                  status == "completed" ? "" : fmt::format(" ({})", one_line(status)));
  if (item["command"]) {
    text += code_block(item["command"].text(), "sh");
  } else if (item["input"] && !item["changes"]) {
    text += code_block(print_pretty_json(item["input"].json()), "json");
  }
  for (const View change : item["changes"].items()) {
    text += code_block(
        fmt::format("--- {0}\n+++ {0}\n{1}", change["path"].text(), change["diff"].text()), "diff");
  }
  for (const View step : item["steps"].items()) {
    text += fmt::format("- [{}] {}\n", step["status"].text() == "completed" ? 'x' : ' ',
                        one_line(step["text"].text()));
  }
  return text + (item["steps"] ? "\n" : "") + code_block(item["text"].text());
}

}  // namespace

std::string MarkdownExport::heading(View session) {
  std::string text = fmt::format("# {}\n\n", session["title"] ? one_line(session["title"].text())
                                                              : "Session " + handle_of(session));
  for (const auto& [label, key] :
       {std::pair("Agent", "agent"), {"Model", "model"}, {"Folder", "cwd"}}) {
    if (session[key]) text += fmt::format("- {}: {}\n", label, one_line(session[key].text()));
  }
  return text + fmt::format("- Created: {}\n\n", date_of(session["created"].integer().value_or(0)));
}

std::string MarkdownExport::speaker(std::string_view name) {
  return std::exchange(speaker_, name) == name ? "" : fmt::format("## {}\n\n", name);
}

std::string MarkdownExport::render(View event) {
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  const std::string message = data["message"].string();
  if (type.starts_with("item.")) return render_item(event);
  if (type.starts_with("message.") && data["text"])
    messages_[message] = data[data["displayText"] ? "displayText" : "text"].text();
  if (type == "turn.started" ||
      (data["state"].text() == "delivered" && (event["turn"] || data["turn"]))) {
    const auto sent = messages_.extract(message);
    return sent ? speaker("User") + visible(sent.mapped()) + "\n\n" : "";
  }
  if (type == "notice") return block_quote(data["text"].text());
  if (type == "ask.opened")
    return speaker("Agent") + block_quote("Asked: " + data["title"].string());
  if (type == "ask.resolved") {
    return block_quote(fmt::format("{}, by {}. {}{}", data["decision"].text(), data["by"].text(),
                                   data["reason"].text(), list_of(data["answers"])));
  }
  if (type != "turn.ended" || data["outcome"].text() == "completed") return "";
  return block_quote(fmt::format("The turn ended as {}. {}", data["outcome"].text(),
                                 data["error"]["message"].text()));
}

std::string MarkdownExport::render_item(View event) {
  const View item = event["data"];
  const std::string_view kind = item["kind"].text();
  if (event["type"].text() == "item.delta" && kind == "text")
    open_[item["item"].string()] += item["text"].text();
  if (event["type"].text() != "item.completed" || kind == "other") return "";
  open_.erase(item["item"].string());
  const std::string head = speaker(event["subagent"] ? "Sub-agent" : "Agent");
  if (kind == "text") return head + visible(trim(item["text"].text())) + "\n\n";
  return head + (kind == "reasoning" ? block_quote(item["text"].text()) : work_of(item));
}

std::string MarkdownExport::finish() {
  std::string text;
  for (const auto& [item, streamed] : open_) text += speaker("Agent") + visible(streamed) + "\n\n";
  return text;
}

}  // namespace berth::cli
