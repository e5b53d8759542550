#include "cli/transcript.h"

#include <fmt/format.h>

#include <utility>
#include <vector>

#include "base/text.h"
#include "views/views.h"

namespace berth::cli {
namespace {

constexpr std::string_view kIndent = "    ";
// Stands for the item that wrote last, when that was a sub-agent's.
constexpr std::string_view kSubagents = "subagents";
constexpr std::size_t kMaxHeadingBytes = 300;
// Of a tool's output only the end is shown.
constexpr std::size_t kMaxOutputLines = 8;
constexpr std::size_t kMaxOutputLineBytes = 400;

// What is left to show of an item's whole text, given what its deltas showed.
std::string rest_of(std::string_view whole, std::string_view shown, bool seen_start) {
  if (shown.empty()) return std::string(whole);
  if (!seen_start && whole.ends_with(shown)) return "";
  if (whole.starts_with(shown)) return std::string(whole.substr(shown.size()));
  // The agent rewrote it, or deltas were pruned while we were reading.
  return (shown.ends_with('\n') ? "" : "\n") + std::string(whole);
}

std::string note(const Style& style, Ink ink, std::string_view text) {
  return style.paint(ink, one_line(text)) + "\n";
}

std::string render_output(const Style& style, std::string_view output) {
  if (trim(output).empty()) return "";
  const std::vector<std::string_view> lines = split_lines(output);
  const std::size_t skipped = lines.size() - std::min(lines.size(), kMaxOutputLines);
  std::string out;
  if (skipped > 0) out = note(style, Ink::dim, fmt::format("  … {} earlier lines", skipped));
  for (std::size_t i = skipped; i < lines.size(); ++i) {
    out += style.quote(cut(lines[i], kMaxOutputLineBytes), Ink::dim);
  }
  return out;
}

std::string render_plan(const Style& style, View fields) {
  std::string out;
  for (const View step : fields["steps"].items()) {
    const std::string_view status = step["status"].text();
    const std::string text = one_line(step["text"].text());
    if (status == "completed") {
      out += style.quote("[x] " + text, Ink::dim);
    } else {
      out += status == "in_progress" ? style.quote("[>] " + text, Ink::bold)
                                     : style.quote("[ ] " + text);
    }
  }
  return out;
}

std::string render_heading(const Style& style, View fields) {
  const std::string bullet = style.paint(Ink::cyan, "• ");
  if (fields["kind"].text() == "plan") return bullet + "Plan\n" + render_plan(style, fields);
  std::string title;
  for (const char* field : {"command", "title", "name", "kind"}) {
    if (title.empty()) title = one_line(headline(fields[field].text(), kMaxHeadingBytes));
  }
  if (fields["command"]) title = "$ " + title;
  return bullet + (style.columns > 2 ? fit(title, style.columns - 2) : title) + "\n";
}

std::string render_result(const Style& style, View fields, std::string_view text) {
  const std::string_view status = fields["status"].text();
  std::string out =
      fields["kind"].text() == "plan" ? style.quote(text) : render_output(style, text);
  if (status == "completed") {
    for (const View change : fields["changes"].items()) {
      out += style.quote(one_line(change["path"].text()), Ink::bold);
      out += style.quote_diff(change["diff"].text());
    }
  }
  if (const std::int64_t code = fields["exitCode"].integer().value_or(0); code != 0) {
    out += note(style, Ink::red, fmt::format("  exit code {}", code));
  } else if (status != "completed") {
    out += note(style, status == "failed" ? Ink::red : Ink::dim, fmt::format("  {}", status));
  }
  return out;
}

std::string render_resolution(const Style& style, View data) {
  const std::string_view decision = data["decision"].text();
  std::string_view verb = decision;
  if (decision == "allow") verb = "allowed";
  if (decision == "allow_always") verb = "always allowed";
  if (decision == "deny") verb = "denied";
  std::string line = fmt::format("  {} {}", data["ask"].text(), verb);
  if (data["by"].text() != "client") line += fmt::format(" ({})", data["by"].text());
  std::string out = note(style, decision == "deny" ? Ink::red : Ink::green, line);
  for (const View answer : data["answers"].items()) out += style.quote(answer.text());
  return out + style.quote(data["reason"].text());
}

std::string render_end(const Style& style, View event) {
  const View data = event["data"];
  const std::string_view outcome = data["outcome"].text();
  std::string line = fmt::format("── {} {}", event["turn"].text(), outcome);
  line += render_spending(data["usage"]);
  if (outcome == "lost") line += ": its keeper vanished; the next message resumes the conversation";
  const bool is_bad = outcome == "failed" || outcome == "lost";
  return note(style, is_bad ? Ink::red : Ink::dim, line) + render_fault(style, data["error"]);
}

}  // namespace

Transcript::Transcript(Options options, Write write)
    : options_(options), write_(std::move(write)) {}

void Transcript::render(View event) {
  if (event["subagent"]) return render_indented(event);
  render_own(event);
}

// What a sub-agent says is progress, and no part of the reply.
void Transcript::render_indented(View event) {
  if (!subagents_) {
    Options options{.style = options_.style, .shares_a_screen = true};
    if (options.style.columns > 4 * kIndent.size()) options.style.columns -= kIndent.size();
    subagents_ = std::make_unique<Transcript>(options, [this](Stream, std::string_view text) {
      if (last_item_ != kSubagents) write_lines("");
      last_item_ = kSubagents;
      for (const std::string_view line : split_lines(text)) {
        if (!progress_line_open_ && line == "\n") continue;
        write_(Stream::progress,
               progress_line_open_ ? std::string(line) : fmt::format("{}{}", kIndent, line));
        progress_line_open_ = !line.ends_with('\n');
      }
    });
  }
  subagents_->render_own(event);
}

void Transcript::render_own(View event) {
  const Style& style = options_.style;
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  if (type.starts_with("item.")) {
    render_item(type, data);
  } else if (type.starts_with("message.") || type == "turn.started") {
    if (options_.shows_messages) render_message(event);
  } else if (type == "turn.ended") {
    write_lines(render_end(style, event));
  } else if (type == "ask.opened") {
    write_lines(render_ask(style, data));
  } else if (type == "ask.resolved") {
    write_lines(render_resolution(style, data));
  } else if (type == "notice") {
    write_lines(note(style, Ink::yellow, "! Notice") + style.quote(data["text"].text()));
  } else if (type == "session.deleted") {
    write_lines(note(style, Ink::dim, "── session removed"));
  } else if (type == "session.changed" && data["status"].text() == "closed") {
    write_lines(note(style, Ink::dim, "── session closed"));
  }
}

void Transcript::finish() {
  end_line(Stream::reply);
  end_line(Stream::progress);
}

// A message is shown where it runs, and not where it was accepted, which may be mid-turn.
void Transcript::render_message(View event) {
  const View data = event["data"];
  const std::string id = data["message"].string();
  const std::string_view state = data["state"].text();
  if (data["text"]) waiting_[id] = data[data["displayText"] ? "displayText" : "text"].string();
  for (const View attachment : data["attachments"].items()) {
    waiting_[id] += fmt::format("\n[attached: {}]",
                                attachment[attachment["path"] ? "path" : "mediaType"].text());
  }
  if (event["type"].text() == "turn.started") {
    render_start(data);
  } else if (state == "delivered") {
    // The message of a past turn is delivered already before that starts.
    if (event["turn"]) show_message(id, "joined the turn");
  } else if (state != "queued" && state != "sent") {
    std::string line = fmt::format("  {} {}{}", id, state, until_in(data));
    if (data["reason"]) line += fmt::format(": {}", data["reason"].text());
    write_lines(note(options_.style, Ink::yellow, line));
    if (state != "held") waiting_.erase(id);
  }
}

void Transcript::render_start(View data) {
  if (!is_blank_) write_lines("\n");
  const bool is_past = data["past"].is_true();
  if (std::exchange(is_in_past_, is_past) != is_past) {
    write_lines(
        note(options_.style, Ink::cyan,
             is_past ? "── earlier history, from outside this session" : "── in this session"));
  }
  if (!data["message"])
    write_lines(note(options_.style, Ink::dim, "── the agent went on by itself"));
  show_message(data["message"].string(), "");
}

void Transcript::show_message(const std::string& id, std::string_view verb) {
  const auto message = waiting_.extract(id);
  if (message.empty()) return;
  std::string out;
  for (const std::string_view line : split_lines(trim(message.mapped()))) {
    out += options_.style.paint(Ink::bold, "> " + visible(line.substr(0, line.find('\n')))) + "\n";
  }
  if (!verb.empty()) out += note(options_.style, Ink::dim, fmt::format("  {} {}", id, verb));
  write_lines(out);
}

void Transcript::render_item(std::string_view type, View data) {
  const std::string id = data["item"].string();
  const std::string_view kind = data["kind"].text();
  const bool completed = type == "item.completed";
  Item& item = items_[id];
  if (type == "item.started") item.seen_start = true;
  if (kind == "text" || kind == "reasoning") {
    render_prose(id, item, type, data);
  } else if (type != "item.delta") {
    for (const auto& field : data.object()) item.fields.as_object()[field.key()] = field.value();
    render_work(id, item, completed);
  }
  if (completed) items_.erase(id);
}

void Transcript::render_prose(const std::string& id, Item& item, std::string_view type, View data) {
  const Stream stream = data["kind"].text() == "text" ? Stream::reply : Stream::progress;
  const std::string_view text = data["text"].text();
  if (type == "item.delta") {
    write_prose(id, stream, text);
    item.text += text;
  } else if (type == "item.completed") {
    write_prose(id, stream, rest_of(text, item.text, item.seen_start));
    end_line(stream);
  }
}

void Transcript::render_work(const std::string& id, Item& item, bool completed) {
  const View fields = item.fields;
  const std::string heading = render_heading(options_.style, fields);
  const std::string result =
      completed ? render_result(options_.style, fields, fields["text"].text()) : "";
  // A result must stand under its own heading, so that is repeated if other lines came between.
  const bool needs_heading = heading != item.heading || (!result.empty() && last_item_ != id);
  if (!needs_heading && result.empty()) return;
  write_lines(needs_heading ? heading + result : result);
  item.heading = heading;
  last_item_ = id;
}

void Transcript::write_lines(std::string_view lines) {
  if (options_.shares_a_screen) end_line(Stream::reply);
  end_line(Stream::progress);
  write_(Stream::progress, lines);
  last_item_.clear();
  is_blank_ = false;
}

void Transcript::write_prose(const std::string& id, Stream stream, std::string_view text) {
  if (text.empty()) return;
  if (last_item_ != id && options_.shares_a_screen) finish();
  const bool is_reply = stream == Stream::reply;
  write_(stream, options_.style.paint(is_reply ? Ink::plain : Ink::dim, visible(text)));
  (is_reply ? reply_line_open_ : progress_line_open_) = !text.ends_with('\n');
  last_item_ = id;
  is_blank_ = false;
}

void Transcript::end_line(Stream stream) {
  bool& open = stream == Stream::reply ? reply_line_open_ : progress_line_open_;
  if (std::exchange(open, false)) write_(stream, "\n");
}

}  // namespace berth::cli
