#include "tui/scrollback.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "tui/ask_panel.h"
#include "tui/markdown.h"
#include "views/views.h"

namespace berth::tui {
namespace {

constexpr std::size_t kFoldedDiffRows = 12;
constexpr std::size_t kFoldedFailureRows = 4;

using api::ItemKind;
using api::ItemStatus;

Lines render_steps(const Style& style, const std::vector<api::PlanStep>& steps) {
  Lines rows;
  for (const api::PlanStep& step : steps) {
    const bool is_done = step.status == api::StepStatus::completed;
    const std::string box = is_done                                   ? "[x] "
                            : step.status == api::StepStatus::pending ? "[ ] "
                                                                      : "[>] ";
    rows.push_back(clip(style, box + step.text, is_done ? Ink::dim : Ink::plain));
  }
  return rows;
}

Lines render_changes(const Style& style, const std::vector<api::FileChange>& changes,
                     bool is_folded) {
  Lines rows;
  for (const api::FileChange& change : changes) {
    std::string_view diff = change.diff;
    const std::size_t hunk = diff.find("\n@@");
    if (changes.size() > 1) rows.push_back(clip(style, change.path, Ink::bold));
    if (diff.starts_with("--- ") && hunk != diff.npos) diff.remove_prefix(hunk + 1);
    append(rows, lines_of(style.quote_diff(cut(diff, kMaxBlockBytes))));
  }
  if (!is_folded || rows.size() <= kFoldedDiffRows + 1) return rows;
  const std::size_t more = rows.size() - kFoldedDiffRows;
  rows.resize(kFoldedDiffRows);
  rows.push_back(clip(style, fmt::format("… {} more rows; ^O unfolds", more), Ink::dim));
  return rows;
}

Lines render_decision(const Style& style, View data, std::string_view subject) {
  const std::string_view decision = data["decision"].text();
  std::string line = decision == "deny"       ? "Denied"
                     : decision == "answered" ? "Answered"
                     : decision == "allow"    ? "Allowed"
                                              : "Always allowed";
  if (data["by"].text() != "client") line += fmt::format(" ({})", data["by"].text());
  const Ink ink = decision == "deny" ? Ink::red : Ink::green;
  if (!subject.empty()) line += fmt::format(": {}", subject);
  Lines rows{clip(style, line, Ink::dim, style.paint(ink, "? "))};
  for (const View answer : data["answers"].items())
    append(rows, wrap(style, answer.text(), Ink::bold));
  append(rows, wrap(style, data["reason"].text(), Ink::dim));
  return rows;
}

Lines render_outcome(const Style& style, View data) {
  std::string line = data["outcome"].string();
  const bool is_bad = line == "failed" || line == "lost";
  if (line == "lost") line += "; the next message resumes the conversation";
  line += views::render_spending(data["usage"]);
  const Ink ink = is_bad ? Ink::red : Ink::dim;
  Lines rows{clip(style, line, ink, style.paint(ink, "─ "))};
  append(rows, lines_of(views::render_fault(style, data["error"])));
  return rows;
}

}  // namespace

void Scrollback::add(const api::Event& event) {
  const api::Change change = transcript_.take(event);
  if (change.item != nullptr) {
    add_item(event, *change.item);
  } else if (change.message != nullptr) {
    add_message(event, change);
  } else if (change.ask != nullptr) {
    const auto& resolution = change.ask->resolution;
    if (!resolution ||
        (resolution->by == api::By::policy && resolution->decision != api::Decision::deny))
      return;
    push(Decided{event.data, subject_of(encode<api::events::AskOpened>(*change.ask))}, event);
  } else if (auto end = event.as<api::events::TurnEnded>()) {
    push(std::move(*end), event);
  } else if (const auto notice = event.as<api::events::Notice>()) {
    push(api::events::Notice{cut(notice->text, kMaxBlockBytes)}, event);
  }
}

Scrollback::Block& Scrollback::push(Content content, const api::Event& event) {
  if (blocks_.size() == kMaxBlocks) blocks_.pop_front();
  blocks_.push_back({std::move(content), !event.subagent.empty()});
  return blocks_.back();
}

void Scrollback::add_item(const api::Event& event, const api::ItemEntry& item) {
  const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(), [&](const Block& block) {
    const auto* shown = std::get_if<api::ItemEntry>(&block.content);
    return shown != nullptr && shown->item == item.item;
  });
  Block& block = found == blocks_.rend() ? push(api::ItemEntry{}, event) : *found;
  auto& shown = std::get<api::ItemEntry>(block.content);
  if (shown.item.empty() || !event.is<api::events::ItemDelta>()) {
    static_cast<api::ItemFields&>(shown) = item;
    shown.input = shown.raw = nullptr;  // They may be large, and are not shown.
  }
  const std::size_t excess = item.text.size() - std::min(item.text.size(), kMaxBlockBytes);
  shown.text = item.text.substr(prefix_within(item.text, excess).size());
  shown.status = item.status;
  block.is_cut = excess > 0;
  block.rows.reset();
}

void Scrollback::add_message(const api::Event& event, const api::Change& change) {
  const api::MessageEntry& message = *change.message;
  const bool has_failed = message.is_dropped() && message.state != api::MessageState::withdrawn;
  const bool shows =
      change.arrival != api::Change::Arrival::none || (has_failed && message.turn.empty());
  if (shows && message.has_text) push(Said{cut(message.shown(), kMaxBlockBytes)}, event);
  if (!has_failed) return;
  push(api::events::Notice{fmt::format("The message is {}. {}", name_of(message.state),
                                       message.reason)},
       event);
}

void Scrollback::toggle_folding() {
  is_folded_ = !is_folded_;
  columns_ = 0;
}

Lines Scrollback::render_work(const Style& style, const api::ItemEntry& item) const {
  const bool is_done = item.status == ItemStatus::completed;
  const std::int64_t code = item.exit_code.value_or(0);
  const bool has_failed = item.status == ItemStatus::failed || code != 0;
  const std::string title = views::label_of(item);
  const std::size_t count = split_lines(trim(item.text)).size();
  std::string note(item.status && !is_done ? name_of(*item.status) : "");
  if (code != 0) note = fmt::format("exit {}", code);
  if (note.empty() && count > 0 && is_folded_ && item.kind == ItemKind::tool) {
    note = fmt::format("{} line{}", count, count == 1 ? "" : "s");
  }
  note = fit(flatten(note), style.columns / 2);
  const Ink ink = has_failed ? Ink::red : is_done ? Ink::green : Ink::dim;
  const std::string mark = !item.status ? style.paint(Ink::cyan, "○ ") : style.paint(ink, "● ");
  const Style beside{style.colour, style.columns - width_of(note) - 2};
  Lines rows = is_folded_ ? Lines{clip(beside, headline(title, kKiB), Ink::plain, mark)}
                          : wrap(beside, cut(title, kMaxBlockBytes), Ink::plain, mark);
  rows[0] += "  " + style.paint(has_failed ? Ink::red : Ink::dim, note);
  if (item.steps) append(rows, render_steps(style, *item.steps));
  // While it is open, an ask may be showing the same diff.
  if (is_done) append(rows, render_changes(style, item.changes, is_folded_));
  if (item.kind == ItemKind::plan) {
    append(rows, render_markdown(style, item.text));
  } else if (!is_folded_ || has_failed) {
    Lines output = lines_of(style.quote(trim(item.text), Ink::dim));
    if (is_folded_ && output.size() > kFoldedFailureRows) {
      output.erase(output.begin(), output.end() - kFoldedFailureRows);
    }
    append(rows, output);
  }
  return rows;
}

Lines Scrollback::render(const Style& style, const Block& block) const {
  const Content& content = block.content;
  if (const auto* end = std::get_if<api::events::TurnEnded>(&content))
    return render_outcome(style, encode(*end));
  if (const auto* decided = std::get_if<Decided>(&content))
    return render_decision(style, decided->resolution, decided->subject);
  if (const auto* notice = std::get_if<api::events::Notice>(&content))
    return wrap(style, notice->text, Ink::yellow, style.paint(Ink::yellow, "! "));
  if (const auto* said = std::get_if<Said>(&content))
    return wrap(style, trim(said->text), Ink::bold, style.paint(Ink::cyan, "> "));
  const auto& item = std::get<api::ItemEntry>(content);
  if (!item.is_prose()) return render_work(style, item);
  if (trim(item.text).empty()) return {};
  if (item.kind == ItemKind::reasoning) {
    const std::string mark = style.paint(Ink::dim, "~ ");
    std::string gist = headline(item.text, kKiB);
    std::erase(gist, '*');  // Models put its first line in bold.
    if (is_folded_) return {clip(style, gist, Ink::dim, mark)};
    return wrap(style, trim(item.text), Ink::dim, mark);
  }
  Lines rows = render_markdown(style, item.text);
  if (block.is_cut) rows.insert(rows.begin(), clip(style, "… berth log has the start", Ink::dim));
  return rows;
}

std::size_t Scrollback::lay_out(const Style& style) {
  const bool has_resized = std::exchange(columns_, style.columns) != style.columns;
  const auto is_prose = [](const Block& block) {
    const auto* item = std::get_if<api::ItemEntry>(&block.content);
    return item != nullptr ? item->kind == ItemKind::text
                           : std::holds_alternative<Said>(block.content);
  };
  std::size_t total = 0;
  const Block* previous = nullptr;
  for (Block& block : blocks_) {
    if (has_resized || !block.rows) {
      block.rows = render({style.colour, style.columns - (block.is_indented ? 2 : 0)}, block);
      for (std::string& row : *block.rows) {
        if (block.is_indented) row.insert(0, style.paint(Ink::dim, "╎ "));
      }
      const bool stands_apart = previous != nullptr &&
                                !std::holds_alternative<api::events::TurnEnded>(block.content) &&
                                (is_prose(block) || is_prose(*previous));
      if (stands_apart && !block.rows->empty()) block.rows->insert(block.rows->begin(), "");
    }
    total += block.rows->size();
    if (!block.rows->empty()) previous = &block;
  }
  return total;
}

Lines Scrollback::rows(std::size_t first, std::size_t count) const {
  Lines shown;
  for (const Block& block : blocks_) {
    for (; first < block.rows->size() && shown.size() < count; ++first) {
      shown.push_back((*block.rows)[first]);
    }
    first -= std::min(first, block.rows->size());
  }
  return shown;
}

}  // namespace berth::tui
