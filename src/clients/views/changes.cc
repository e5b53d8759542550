#include "views/changes.h"
#include "base/text.h"
#include "views/table.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::views {
namespace {

std::string render_path(const Style& style, const api::RestoredPath& one) {
  if (one.action == api::PathAction::none) {
    return style.paint(Ink::yellow, fmt::format("  not restored: {}: {}", one_line(one.path),
                                                one_line(one.reason))) +
           "\n";
  }
  return fmt::format("  {:6} {}{}\n", name_of(one.action), one_line(one.path),
                     one.disputed ? style.paint(Ink::red, "  (somebody else has changed it)") : "");
}

}  // namespace

std::string without_binary_data(std::string_view diff) {
  std::string text;
  bool is_data = false;
  for (const std::string_view line : split_lines(diff)) {
    if (line.starts_with("diff --git ")) is_data = false;
    if (!is_data) text += line;
    if (line == "GIT binary patch\n") is_data = true;
  }
  return text;
}

std::string render_omissions(const Style& style, const api::Diff& diff) {
  std::string text;
  for (const auto& one : diff.omitted)
    text += style.quote(fmt::format("{} is not in the patch: {}.", one_line(one.path), one.reason),
                        Ink::yellow);
  return text;
}

std::string render_stat(const Style& style, const std::vector<api::FileStat>& files) {
  if (files.empty()) return "";
  api::FileStat sum{fmt::format("{} file{} changed", files.size(), files.size() == 1 ? "" : "s")};
  std::vector<Row> rows;
  const auto add = [&](const api::FileStat& file, Ink ink) {
    rows.push_back({{file.path, ink},
                    {file.binary ? "binary" : fmt::format("+{}", file.added), Ink::green},
                    {file.binary ? "" : fmt::format("-{}", file.removed), Ink::red}});
  };
  for (const api::FileStat& file : files) {
    add(file, Ink::plain);
    sum.added += file.added;
    sum.removed += file.removed;
  }
  add(sum, Ink::bold);
  return render_table(style, {}, std::move(rows));
}

std::string place_of(const api::Comment& comment) {
  const std::string place = fmt::format("{}:{}", one_line(comment.path), comment.line);
  return comment.last_line > comment.line ? fmt::format("{}-{}", place, comment.last_line) : place;
}

std::string render_comment(const Style& style, const api::Comment& comment) {
  return fmt::format(
      "{} {}{}\n{}{}", style.paint(Ink::bold, one_line(comment.comment)), place_of(comment),
      comment.outdated ? style.paint(Ink::yellow, " (these lines have changed since)") : "",
      style.quote(comment.quote, Ink::dim), style.quote(comment.text));
}

std::string taken_back_label(const api::Halves& halves) {
  if (halves.files == halves.conversation) return halves.files ? "taken back" : "";
  return halves.files ? "files taken back" : "conversation taken back";
}

std::string taken_back_label(View session, std::string_view turn) {
  for (const View one : session["takenBack"].items()) {
    if (one["turn"].text() == turn) return taken_back_label(decode_leniently<api::Halves>(one));
  }
  return "";
}

bool needs_force(const api::Rewound& preview) {
  return std::ranges::any_of(preview.paths, &api::RestoredPath::disputed);
}

std::string render_rewind(const Style& style, const api::Rewound& rewind, bool is_done) {
  std::string text = style.paint(Ink::bold, api::tell_of(rewind, rewind.turns, is_done)) + "\n";
  for (const api::RestoredPath& one : rewind.paths) text += render_path(style, one);
  if (!rewind.failure.empty())
    return text + style.quote("The files are not restored: " + rewind.failure, Ink::red);
  if (rewind.more > 0) text += fmt::format("  and {} more\n", rewind.more);
  return rewind.files && rewind.paths.empty() ? text + "  No file changes.\n" : text;
}

}  // namespace berth::views
