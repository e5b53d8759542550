#include "tui/scrollback.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "terminal/markdown.h"
#include "tui/shell_runs.h"
#include "views/asks.h"
#include "views/changes.h"
#include "views/views.h"

namespace berth::tui {
namespace {

constexpr std::size_t kFoldedRows = 12;
constexpr std::size_t kFoldedOutputRows = 4;
constexpr std::size_t kFoldedOwnRows = 30;

using api::ItemKind;
using api::ItemStatus;

void fold(const Style& style, Lines& rows) {
  if (rows.size() <= kFoldedRows + 1) return;
  const std::size_t more = rows.size() - kFoldedRows;
  rows.resize(kFoldedRows);
  rows.push_back(clip(style, fmt::format("… {} more rows; ^O unfolds", more), Ink::dim));
}

// A path, or a title that ends in one.
std::string from_folder(std::string text, const std::string& folder) {
  const std::size_t at = text.find('/');
  const bool is_within = !folder.empty() && at != text.npos && (at == 0 || text[at - 1] == ' ') &&
                         text.substr(at).starts_with(folder + "/");
  return is_within ? text.erase(at, folder.size() + 1) : text;
}

std::string title_of(const api::ItemEntry& item, const std::string& folder, bool is_folded) {
  // Some agents give a change only its path for a title.
  if (item.changes.size() == 1 && item.title == item.changes[0].path)
    return "Edit " + from_folder(item.title, folder);
  if (item.command.empty()) return from_folder(views::label_of(item), folder);
  // Its title is the command without the shell that the agent wrapped around it.
  if (is_folded && item.name == "shell" && !item.title.empty() && item.command.starts_with('/'))
    return "$ " + item.title;
  return views::label_of(item);
}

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

// The first line on one side of a hunk, whose header is as in "@@ -3,2 +3,4 @@".
std::optional<std::int64_t> start_in(std::string_view header, char side) {
  header.remove_prefix(std::min(header.find(side), header.size() - 1) + 1);
  const auto start = to_integer(header.substr(0, header.find_first_of(", ")));
  return start && *start < INT32_MAX ? start : std::nullopt;
}

// Each line has its number in the file, in place of the hunks' headers.
Lines render_hunks(const Style& style, std::string_view diff) {
  std::string text;
  std::optional<std::int64_t> old_line;
  std::optional<std::int64_t> new_line;
  for (const std::string_view line : split_lines(diff)) {
    const bool is_header = line.starts_with("@@");
    if (is_header) {
      old_line = start_in(line, '-');
      new_line = start_in(line, '+');
    }
    const char sign = line[0];
    if (!old_line || !new_line || !(is_header || contains("+- ", line.substr(0, 1)))) {
      text += style.quote_diff(line);
    } else if (is_header) {
      if (!text.empty()) text += style.quote("   ⋮", Ink::dim);
    } else {
      const Ink ink = sign == '+' ? Ink::green : sign == '-' ? Ink::red : Ink::plain;
      text += style.quote(fmt::format("{:>4} {}", sign == '-' ? *old_line : *new_line, line), ink);
      if (sign != '+') ++*old_line;
      if (sign != '-') ++*new_line;
    }
  }
  return lines_of(text);
}

Lines render_changes(const Style& style, const std::vector<api::FileChange>& changes,
                     const std::string& folder, bool is_folded) {
  Lines rows;
  for (const api::FileChange& change : changes) {
    std::string_view diff = change.diff;
    const std::size_t hunk = diff.find("\n@@");
    if (changes.size() > 1)
      rows.push_back(clip(style, from_folder(change.path, folder), Ink::bold));
    if (diff.starts_with("--- ") && hunk != diff.npos) diff.remove_prefix(hunk + 1);
    append(rows, render_hunks(style, cut(diff, kMaxBlockBytes)));
  }
  if (is_folded) fold(style, rows);
  return rows;
}

Lines render_decision(const Style& style, View data, std::string_view subject) {
  const std::string_view decision = data["decision"].text();
  std::string line = decision == "deny"       ? "Denied"
                     : decision == "answered" ? "Answered"
                     : decision == "allow"    ? "Allowed"
                                              : "Always allowed";
  if (data["by"].text() != "client")
    line += fmt::format(" ({})", data[data["rule"] ? "rule" : "by"].text());
  const Ink ink = decision == "deny" ? Ink::red : Ink::green;
  if (!subject.empty()) line += fmt::format(": {}", subject);
  Lines rows{clip(style, line, Ink::dim, style.paint(ink, "? "))};
  for (const View answer : data["answers"].items())
    append(rows, wrap(style, answer.text(), Ink::bold));
  append(rows, wrap(style, data["reason"].text(), Ink::dim));
  return rows;
}

Lines render_outcome(const Style& style, View data, const api::Halves& taken_back) {
  std::string line = data["outcome"].string();
  const bool is_bad = line == "failed" || line == "lost";
  if (line == "lost") line += "; the next message resumes the conversation";
  if (taken_back.files || taken_back.conversation)
    line += " · " + views::taken_back_label(taken_back);
  line += views::render_tally(data);
  const Ink ink = is_bad ? Ink::red : Ink::dim;
  Lines rows{clip(style, line, ink, style.paint(ink, "─ "))};
  append(rows, lines_of(views::render_fault(style, data["error"])));
  return rows;
}

Lines render_notice(const Style& style, std::string_view text) {
  return wrap(style, text, Ink::yellow, style.paint(Ink::yellow, "! "));
}

Lines render_message(const Style& style, const api::MessageEntry& message, bool is_folded) {
  const std::string_view shown = message.shown();
  const std::string_view typed = without_shell_runs(shown);
  Lines rows = wrap(style, trim(typed), Ink::bold, style.paint(Ink::cyan, "> "));
  if (is_folded) fold(style, rows);
  append(rows, wrap(style, trim(shown.substr(typed.size())), Ink::dim));
  if (message.is_dropped() && message.state != api::MessageState::withdrawn) {
    append(rows, render_notice(style, fmt::format("The message is {}. {}", name_of(message.state),
                                                  message.reason)));
  }
  return rows;
}

// While it is open, its panel shows it. It does not repeat the item that it follows.
Lines render_ask(const Style& style, const api::AskEntry& ask, bool follows_item) {
  const auto& resolution = ask.resolution;
  if (!resolution ||
      (resolution->by == api::By::policy && resolution->decision != api::Decision::deny))
    return {};
  return render_decision(style, encode(*resolution),
                         follows_item && ask.kind == api::AskKind::approval
                             ? ""
                             : views::subject_of(encode<api::events::AskOpened>(ask)));
}

Lines render_output(const Style& style, std::string_view text, std::size_t max_rows) {
  Lines rows = lines_of(style.quote(text.substr(0, text.find_last_not_of(" \n") + 1), Ink::dim));
  const std::size_t earlier = rows.size() - std::min(rows.size(), max_rows);
  if (earlier < 2) return rows;
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(earlier) - 1);
  rows[0] = clip(style, "… ^O unfolds the rest", Ink::dim);
  return rows;
}

Lines render_work(const Style& style, const api::ItemEntry& item, const std::string& folder,
                  bool is_folded) {
  const bool is_done = item.status == ItemStatus::completed;
  const std::int64_t code = item.exit_code.value_or(0);
  const bool has_failed = item.status == ItemStatus::failed || code != 0;
  const std::string title = title_of(item, folder, is_folded);
  const std::string text = item.text + item.tail;
  const std::size_t count = split_lines(trim(text)).size();
  std::string note(item.status && !is_done ? name_of(*item.status) : "");
  if (code != 0) note = fmt::format("exit {}", code);
  if (note.empty() && count > 0 && is_folded && item.kind == ItemKind::tool) {
    note = fmt::format("{} line{}", count, count == 1 ? "" : "s");
  }
  note = fit(flatten(note), style.columns / 2);
  const Ink ink = has_failed ? Ink::red : is_done ? Ink::green : Ink::dim;
  const std::string mark = !item.status ? style.paint(Ink::cyan, "○ ") : style.paint(ink, "● ");
  const Style beside{style.colour, style.columns - width_of(note) - 2};
  Lines rows = is_folded ? Lines{clip(beside, headline(title, kKiB), Ink::plain, mark)}
                         : wrap(beside, cut(title, kMaxBlockBytes), Ink::plain, mark);
  rows[0] += "  " + style.paint(has_failed ? Ink::red : Ink::dim, note);
  if (item.steps) append(rows, render_steps(style, *item.steps));
  // While it is open, an ask may be showing the same diff.
  if (is_done) append(rows, render_changes(style, item.changes, folder, is_folded));
  if (item.kind == ItemKind::plan) {
    append(rows, render_markdown(style, text));
  } else if (!is_folded || has_failed || (!item.status && !item.command.empty())) {
    append(rows, render_output(style, text, is_folded ? kFoldedOutputRows : SIZE_MAX));
  }
  return rows;
}

// Drops what may be large and is not shown.
void lighten(api::Entry& entry) {
  if (entry.notice) entry.notice->text = cut(entry.notice->text, kMaxBlockBytes);
  if (auto& message = entry.message) {
    entry.cut = entry.cut || message->shown().size() > kMaxBlockBytes;
    static_cast<api::Message&>(*message) = {.message = message->message,
                                            .state = message->state,
                                            .text = cut(message->shown(), kMaxBlockBytes),
                                            .source = message->source,
                                            .command = message->command};
  }
  if (!entry.item) return;
  entry.item->input = entry.item->raw = nullptr;
  std::string& text = entry.item->text;
  if (text.size() <= kMaxBlockBytes) return;
  std::string(text, prefix_within(text, text.size() - kMaxBlockBytes).size()).swap(text);
  entry.cut = true;
}

bool is_output(const api::Entry& entry) { return entry.notice && !entry.notice->output_of.empty(); }

bool is_speech(const api::Entry& entry) {
  return entry.message || (entry.item && entry.item->kind == ItemKind::text);
}

}  // namespace

std::string typed_for(const std::string& text, std::string_view command) {
  const bool needs_space = command.empty() && (text.starts_with('!') || api::command_in(text));
  return (needs_space ? " " : "") + std::string(without_shell_runs(text));
}

Scrollback::Block Scrollback::block_of(api::Entry entry, std::int64_t as_of) {
  lighten(entry);
  return {std::move(entry), as_of};
}

void Scrollback::open(api::EntryPage page) {
  transcript_.resume(page.entries, page.waiting);
  add_older(std::move(page));
}

void Scrollback::add(const api::Event& event, bool is_reader_at_end) {
  note_turn(event.turn);
  if (const auto rewound = event.as<api::events::SessionRewound>()) {
    for (const api::TakenBack& turn : rewound->turns) mark(turn);
  }
  const api::Change change = transcript_.take(event);
  if (Block* block = find(change)) return update(*block, event, change);
  std::optional<api::Entry> entry = api::entry_begun_by(event, change);
  // A message that has no text stands before the window.
  if (!entry || (entry->message && !entry->message->has_text)) return;
  if (!is_reader_at_end && blocks_.size() == kMaxBlocks) set_live_end_aside();
  (has_newer() ? live_end_ : blocks_).push_back(block_of(std::move(*entry), event.seq));
  if (std::ssize(live_end_) > kPageEntries) live_end_.pop_front();
  drop_oldest();
}

void Scrollback::update_own(api::ItemEntry item) {
  Block* block = find({.item = &item});
  if (block == nullptr) return;
  block->entry.item = std::move(item);
  block->rows.reset();
}

void Scrollback::show(api::ItemEntry item) {
  go_to_end();
  blocks_.push_back({.entry = {.seq = last_seq(), .item = std::move(item)}, .is_own = true});
  drop_oldest();
}

std::vector<std::string> Scrollback::typed() const {
  std::vector<std::string> texts;
  for (const std::deque<Block>* blocks : {&blocks_, &live_end_}) {
    for (const Block& block : *blocks) {
      const api::Entry& entry = block.entry;
      if (block.is_own && entry.item && !entry.item->command.empty())
        texts.push_back("!" + entry.item->command);
      if (entry.message && !entry.cut && entry.message->source.value_or("user") == "user")
        texts.push_back(typed_for(entry.message->shown(), entry.message->command));
    }
  }
  return texts;
}

void Scrollback::note_turn(const api::Nullable& turn) {
  if (turn && !turn->empty())
    last_turn_ = std::max(last_turn_, to_integer(turn->substr(1)).value_or(0));
}

void Scrollback::mark(const api::TakenBack& turn) {
  for (std::deque<Block>* blocks : {&live_end_, &blocks_}) {
    for (Block& block : *blocks) {
      if (block.entry.turn != turn.turn) continue;
      block.entry.taken_back = api::Halves{turn.files, turn.conversation};
      block.rows.reset();
    }
  }
}

Scrollback::Block* Scrollback::find(const api::Change& change) {
  const auto is_meant = [&](const Block& block) {
    const api::Entry& entry = block.entry;
    if (change.item != nullptr) return entry.item && entry.item->item == change.item->item;
    if (change.ask != nullptr) return entry.ask && entry.ask->ask == change.ask->ask;
    return change.message != nullptr && entry.message &&
           entry.message->message == change.message->message;
  };
  for (std::deque<Block>* blocks : {&live_end_, &blocks_}) {
    const auto found = std::find_if(blocks->rbegin(), blocks->rend(), is_meant);
    if (found != blocks->rend()) return &*found;
  }
  return nullptr;
}

// It goes by the event, since `change` lacks the start of what began before the newest page.
void Scrollback::update(Block& block, const api::Event& event, const api::Change& change) {
  if (event.seq <= block.as_of) return;
  api::Entry& entry = block.entry;
  if (entry.ask) entry.ask->resolution = change.ask->resolution;
  if (entry.message) {
    entry.message->state = change.message->state;
    entry.message->reason = change.message->reason;
    if (change.message->has_text) entry.message = *change.message;
  }
  if (entry.item) {
    const View text = View(event.data)["text"];
    overlay<api::ItemFields>(*entry.item, event.data);
    entry.item->status = change.item->status;
    entry.item->tail = change.item->tail;
    if (event.is<api::events::ItemDelta>()) {
      entry.item->text += text.text();
    } else if (text) {
      entry.item->text = text.text();
      entry.cut = false;
    }
  }
  lighten(entry);
  block.rows.reset();
}

void Scrollback::add_older(api::EntryPage page) {
  has_older_ = page.more;
  std::for_each(page.entries.rbegin(), page.entries.rend(), [&](api::Entry& entry) {
    note_turn(entry.turn);
    blocks_.push_front(block_of(std::move(entry), page.seq));
  });
  if (blocks_.size() <= kMaxBlocks) return;
  set_live_end_aside();
  blocks_.resize(std::min(blocks_.size(), kMaxBlocks));
}

void Scrollback::add_newer(api::EntryPage page) {
  for (api::Entry& entry : page.entries) {
    if (!has_newer()) break;
    if (entry.seq >= live_end_.front().entry.seq) {
      for (Block& block : std::exchange(live_end_, {})) blocks_.push_back(std::move(block));
    } else if (entry.seq > last_seq()) {
      blocks_.push_back(block_of(std::move(entry), page.seq));
    }
  }
  drop_oldest();
}

void Scrollback::go_to_end() {
  if (!has_newer()) return;
  blocks_ = std::exchange(live_end_, {});
  has_older_ = true;
}

void Scrollback::set_live_end_aside() {
  if (has_newer()) return;
  for (; std::ssize(live_end_) < kPageEntries; blocks_.pop_back()) {
    live_end_.push_front(std::move(blocks_.back()));
    live_end_.front().rows.reset();
  }
}

void Scrollback::drop_oldest() {
  for (; blocks_.size() > kMaxBlocks; blocks_.pop_front()) has_older_ = true;
}

void Scrollback::toggle_folding() {
  is_folded_ = !is_folded_;
  columns_ = 0;
}

Lines Scrollback::render(const Style& style, const Block& block, const api::Entry* previous) const {
  const api::Entry& entry = block.entry;
  if (entry.end)
    return render_outcome(style, encode(*entry.end), entry.taken_back.value_or(api::Halves{}));
  if (entry.ask)
    return render_ask(
        style, *entry.ask,
        previous != nullptr && previous->item && previous->item->item == entry.ask->item);
  if (entry.notice && is_output(entry))
    return render_output(style, entry.notice->text, is_folded_ ? kFoldedOutputRows : SIZE_MAX);
  if (entry.notice) return render_notice(style, entry.notice->text);
  if (entry.message) return render_message(style, *entry.message, is_folded_);
  if (!entry.item) return {};
  const api::ItemEntry& item = *entry.item;
  if (block.is_own && !item.is_prose()) {
    api::ItemEntry heading = item;
    heading.text.clear();
    Lines rows = render_work(style, heading, folder_, false);
    append(rows, render_output(style, item.text, is_folded_ ? kFoldedOwnRows : SIZE_MAX));
    return rows;
  }
  if (!item.is_prose()) return render_work(style, item, folder_, is_folded_);
  if (trim(item.text).empty()) return {};
  if (item.kind == ItemKind::reasoning) {
    const std::string mark = style.paint(Ink::dim, "~ ");
    std::string gist = headline(item.text, kKiB);
    std::erase(gist, '*');  // Models put its first line in bold.
    if (is_folded_) return {clip(style, gist, Ink::dim, mark)};
    return wrap(style, trim(item.text), Ink::dim, mark);
  }
  Lines rows = render_markdown(style, item.text);
  if (entry.cut) rows.insert(rows.begin(), clip(style, "… berth log has the start", Ink::dim));
  return rows;
}

std::size_t Scrollback::lay_out(const Style& style, const std::string& folder) {
  if (std::exchange(folder_, folder) != folder) columns_ = 0;
  const bool has_resized = std::exchange(columns_, style.columns) != style.columns;
  std::size_t total = 0;
  const api::Entry* previous = nullptr;
  for (auto at = blocks_.begin(); at != blocks_.end(); ++at) {
    Block& block = *at;
    const api::Entry& entry = block.entry;
    // Output comes in pieces, and the last stands for them all.
    if (is_folded_ && is_output(entry) && at + 1 != blocks_.end() && is_output(at[1].entry)) {
      block.rows.emplace();
    } else if (has_resized || !block.rows) {
      std::string margin = entry.taken_back.value_or(api::Halves{}).conversation ? "↶ " : "";
      if (!entry.subagent.empty()) margin += "╎ ";
      block.rows = render({style.colour, style.columns - width_of(margin)}, block, previous);
      for (std::string& row : *block.rows) {
        if (!margin.empty()) row.insert(0, style.paint(Ink::dim, margin));
      }
    }
    block.stands_apart = previous != nullptr && !block.rows->empty() && !entry.end &&
                         (block.is_own || is_speech(entry) || is_speech(*previous));
    total += block.height();
    if (!block.rows->empty()) previous = &entry;
  }
  return total;
}

Lines Scrollback::rows(std::size_t first, std::size_t count) const {
  Lines shown;
  for (const Block& block : blocks_) {
    const std::size_t gap = block.stands_apart ? 1 : 0;
    for (; block.rows && first < block.height() && shown.size() < count; ++first) {
      shown.push_back(first < gap ? "" : (*block.rows)[first - gap]);
    }
    first -= std::min(first, block.height());
  }
  return shown;
}

Scrollback::Place Scrollback::place_of(std::size_t row) const {
  std::size_t same_seq = 0;
  for (const Block& block : blocks_) {
    if (!block.is_own) same_seq = 0;
    if (row < block.height()) return {block.entry.seq, same_seq + row};
    row -= block.height();
    same_seq += block.height();
  }
  return {INT64_MAX};
}

std::size_t Scrollback::row_of(Place place) const {
  std::size_t before = 0;
  std::size_t within = 0;
  for (const Block& block : blocks_) {
    if (block.entry.seq < place.seq) before += block.height();
    if (block.entry.seq == place.seq) within += block.height();
  }
  return before + std::min(place.row, within);
}

}  // namespace berth::tui
