#include "cli/markdown_export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/date.h"
#include "base/text.h"
#include "views/changes.h"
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

std::string work_of(const api::ItemEntry& item) {
  const api::ItemStatus status = item.status.value_or(api::ItemStatus::interrupted);
  std::string text = fmt::format(
      "**{}**{}\n\n", one_line(item.name.empty() ? name_of(item.kind) : item.name),
      status == api::ItemStatus::completed ? "" : fmt::format(" ({})", name_of(status)));
  if (!item.command.empty()) {
    text += code_block(item.command, "sh");
  } else if (!item.input.is_null() && item.changes.empty()) {
    text += code_block(print_pretty_json(item.input), "json");
  }
  for (const api::FileChange& change : item.changes) {
    text += code_block(fmt::format("--- {0}\n+++ {0}\n{1}", change.path, change.diff), "diff");
  }
  for (const api::PlanStep& step : item.steps.value_or(std::vector<api::PlanStep>())) {
    text += fmt::format("- [{}] {}\n", step.status == api::StepStatus::completed ? 'x' : ' ',
                        one_line(step.text));
  }
  return text + (item.steps ? "\n" : "") + code_block(item.text);
}

}  // namespace

std::string MarkdownExport::heading(View session) {
  std::string text =
      fmt::format("# {}\n\n", session["title"] ? one_line(session["title"].text())
                                               : "Session " + views::handle_of(session));
  for (const auto& [label, key] :
       {std::pair("Agent", "agent"), {"Model", "model"}, {"Folder", "cwd"}}) {
    if (session[key]) text += fmt::format("- {}: {}\n", label, one_line(session[key].text()));
  }
  return text + fmt::format("- Created: {}\n\n", date_of(session["created"].integer().value_or(0)));
}

std::string MarkdownExport::speaker(std::string_view name) {
  return std::exchange(speaker_, name) == name ? "" : fmt::format("## {}\n\n", name);
}

std::string MarkdownExport::render(const api::Event& event) {
  const api::Change change = transcript_.take(event);
  if (change.item != nullptr) return change.item->status ? render_item(*change.item) : "";
  if (change.arrival != api::Change::Arrival::none) {
    const std::string label = views::taken_back_label(session_, change.message->turn);
    return speaker("User") + (label.empty() ? "" : "*(" + label + ")*\n\n") +
           visible(change.message->shown()) + "\n\n";
  }
  if (change.ask != nullptr) {
    const auto& resolution = change.ask->resolution;
    if (!resolution) return speaker("Agent") + block_quote("Asked: " + change.ask->title);
    return block_quote(fmt::format("{}, by {}. {}{}", name_of(resolution->decision),
                                   name_of(resolution->by), resolution->reason,
                                   fmt::join(resolution->answers, ", ")));
  }
  if (const auto notice = event.as<api::events::Notice>())
    return notice->output_of.empty() ? block_quote(notice->text) : fenced(notice->text) + "\n\n";
  const auto end = event.as<api::events::TurnEnded>();
  if (!end || end->outcome == api::Outcome::completed) return "";
  return block_quote(fmt::format("The turn ended as {}. {}", name_of(end->outcome),
                                 end->error ? end->error->message : ""));
}

std::string MarkdownExport::render_item(const api::ItemEntry& item) {
  if (item.kind == api::ItemKind::other) return "";
  const std::string head = speaker(item.subagent.empty() ? "Agent" : "Sub-agent");
  if (item.kind == api::ItemKind::text) return head + visible(trim(item.text)) + "\n\n";
  return head + (item.kind == api::ItemKind::reasoning ? block_quote(item.text) : work_of(item));
}

std::string MarkdownExport::finish() {
  std::string text;
  for (const auto& [id, item] : transcript_.open_items()) {
    if (item.kind == api::ItemKind::text) text += render_item(item);
  }
  return text;
}

}  // namespace berth::cli
