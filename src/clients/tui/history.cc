#include "tui/history.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "tui/ask_panel.h"
#include "views/views.h"

namespace berth::tui {
namespace {

constexpr std::size_t kFoldedDiffRows = 12;
constexpr std::size_t kFoldedFailureRows = 4;

Lines render_steps(const Style& style, View steps) {
  Lines rows;
  for (const View step : steps.items()) {
    const std::string_view status = step["status"].text();
    const bool is_done = status == "completed";
    const std::string box = is_done ? "[x] " : status == "pending" ? "[ ] " : "[>] ";
    rows.push_back(clip(style, box + step["text"].string(), is_done ? Ink::dim : Ink::plain));
  }
  return rows;
}

Lines render_changes(const Style& style, View changes, bool is_folded) {
  Lines rows;
  for (const View change : changes.items()) {
    std::string_view diff = change["diff"].text();
    const std::size_t hunk = diff.find("\n@@");
    if (changes.items().size() > 1) rows.push_back(clip(style, change["path"].text(), Ink::bold));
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
  line += cli::render_spending(data["usage"]);
  const Ink ink = is_bad ? Ink::red : Ink::dim;
  Lines rows{clip(style, line, ink, style.paint(ink, "─ "))};
  append(rows, lines_of(cli::render_fault(style, data["error"])));
  return rows;
}

}  // namespace

void History::add(View event) {
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  if (type.starts_with("item.")) {
    add_item(event);
  } else if (type.starts_with("message.") || type == "turn.started") {
    add_message(event);
  } else if (type == "ask.opened") {
    asks_[data["ask"].string()] = subject_of(data);
  } else if (type == "ask.resolved") {
    const auto subject = asks_.extract(data["ask"].string());
    if (data["by"].text() == "policy" && data["decision"].text() != "deny") return;
    Block& block = push(type, event);
    block.fields = data.json();
    if (subject) block.text = subject.mapped();
  } else if (type == "turn.ended") {
    push(type, event).fields = data.json();
  } else if (type == "notice") {
    push(type, event).text = cut(data["text"].text(), kMaxBlockBytes);
  }
}

History::Block& History::push(std::string_view kind, View event) {
  if (blocks_.size() == kMaxBlocks) blocks_.pop_front();
  blocks_.push_back({.kind = std::string(kind), .is_indented = event["subagent"].is_string()});
  return blocks_.back();
}

void History::add_item(View event) {
  const View data = event["data"];
  const std::string_view id = data["item"].text();
  const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(),
                                  [&](const Block& block) { return block.item == id; });
  Block& block = found == blocks_.rend() ? push(data["kind"].text(), event) : *found;
  block.item = id;
  block.rows.reset();
  if (event["type"].text() == "item.delta") {
    block.text += data["text"].text();
  } else {
    if (data["text"]) block.text = data["text"].text();
    for (const char* field :
         {"name", "title", "command", "exitCode", "status", "changes", "steps"}) {
      put(block.fields.as_object(), field, data[field]);
    }
  }
  if (block.text.size() <= kMaxBlockBytes) return;
  block.text =
      block.text.substr(prefix_within(block.text, block.text.size() - kMaxBlockBytes).size());
  block.is_cut = true;
}

// A message stands where it runs, and not where it was accepted, which may be in another's turn.
void History::add_message(View event) {
  const View data = event["data"];
  const std::string id = data["message"].string();
  const std::string_view state = data["state"].text();
  if (data["text"]) {
    messages_[id] = cut(data[data["displayText"] ? "displayText" : "text"].text(), kMaxBlockBytes);
  }
  const bool runs =
      event["type"].text() == "turn.started" || (state == "delivered" && event["turn"]);
  const bool has_failed = is_one_of(state, {"rejected", "unconfirmed"});
  if (runs || has_failed || state == "withdrawn") {
    const auto message = messages_.extract(id);
    if (message && state != "withdrawn") push("message", event).text = message.mapped();
  }
  if (!has_failed) return;
  push("notice", event).text = fmt::format("The message is {}. {}", state, data["reason"].text());
}

void History::toggle_folding() {
  is_folded_ = !is_folded_;
  columns_ = 0;
}

Lines History::render_work(const Style& style, const Block& block) const {
  const View fields = block.fields;
  const std::string_view status = fields["status"].text();
  const std::int64_t code = fields["exitCode"].integer().value_or(0);
  const bool has_failed = status == "failed" || code != 0;
  std::string title = fields["command"] ? "$ " + fields["command"].string() : "";
  for (const std::string_view other : {fields["title"].text(), fields["name"].text()}) {
    if (title.empty()) title = other;
  }
  if (title.empty()) title = block.kind == "plan" ? "Plan" : block.kind;
  const std::size_t count = split_lines(trim(block.text)).size();
  std::string note = status == "completed" ? "" : std::string(status);
  if (code != 0) note = fmt::format("exit {}", code);
  if (note.empty() && count > 0 && is_folded_ && block.kind == "tool") {
    note = fmt::format("{} line{}", count, count == 1 ? "" : "s");
  }
  note = fit(flatten(note), style.columns / 2);
  const Ink ink = has_failed ? Ink::red : status == "completed" ? Ink::green : Ink::dim;
  const std::string mark = status.empty() ? style.paint(Ink::cyan, "○ ") : style.paint(ink, "● ");
  const Style beside{style.colour, style.columns - width_of(note) - 2};
  Lines rows = is_folded_ ? Lines{clip(beside, headline(title, kKiB), Ink::plain, mark)}
                          : wrap(beside, cut(title, kMaxBlockBytes), Ink::plain, mark);
  rows[0] += "  " + style.paint(has_failed ? Ink::red : Ink::dim, note);
  append(rows, render_steps(style, fields["steps"]));
  // While it is open, an ask may be showing the same diff.
  if (status == "completed") append(rows, render_changes(style, fields["changes"], is_folded_));
  if (block.kind == "plan") {
    append(rows, render_markdown(style, block.text));
  } else if (!is_folded_ || has_failed) {
    Lines output = lines_of(style.quote(trim(block.text), Ink::dim));
    if (is_folded_ && output.size() > kFoldedFailureRows) {
      output.erase(output.begin(), output.end() - kFoldedFailureRows);
    }
    append(rows, output);
  }
  return rows;
}

Lines History::render(const Style& style, const Block& block) const {
  const std::string& kind = block.kind;
  if (kind == "turn.ended") return render_outcome(style, block.fields);
  if (kind == "ask.resolved") return render_decision(style, block.fields, block.text);
  if (kind == "notice") return wrap(style, block.text, Ink::yellow, style.paint(Ink::yellow, "! "));
  if (kind == "message")
    return wrap(style, trim(block.text), Ink::bold, style.paint(Ink::cyan, "> "));
  if (kind != "text" && kind != "reasoning") return render_work(style, block);
  if (trim(block.text).empty()) return {};
  if (kind == "reasoning") {
    const std::string mark = style.paint(Ink::dim, "~ ");
    std::string gist = headline(block.text, kKiB);
    std::erase(gist, '*');  // Models put its first line in bold.
    if (is_folded_) return {clip(style, gist, Ink::dim, mark)};
    return wrap(style, trim(block.text), Ink::dim, mark);
  }
  Lines rows = render_markdown(style, block.text);
  if (block.is_cut) rows.insert(rows.begin(), clip(style, "… berth log has the start", Ink::dim));
  return rows;
}

std::size_t History::lay_out(const Style& style) {
  const bool has_resized = std::exchange(columns_, style.columns) != style.columns;
  const auto is_prose = [](const Block& block) {
    return is_one_of(block.kind, {"text", "message"});
  };
  std::size_t total = 0;
  const Block* previous = nullptr;
  for (Block& block : blocks_) {
    if (has_resized || !block.rows) {
      block.rows = render({style.colour, style.columns - (block.is_indented ? 2 : 0)}, block);
      for (std::string& row : *block.rows) {
        if (block.is_indented) row.insert(0, style.paint(Ink::dim, "╎ "));
      }
      const bool stands_apart = previous != nullptr && block.kind != "turn.ended" &&
                                (is_prose(block) || is_prose(*previous));
      if (stands_apart && !block.rows->empty()) block.rows->insert(block.rows->begin(), "");
    }
    total += block.rows->size();
    if (!block.rows->empty()) previous = &block;
  }
  return total;
}

Lines History::rows(std::size_t first, std::size_t count) const {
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
