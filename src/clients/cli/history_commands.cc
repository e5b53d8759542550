// search, usage, export, backup and prune.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <ranges>

#include <set>
#include "api/types.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/markdown_export.h"
#include "cli/session_commands.h"
#include "io/run.h"
#include "io/system.h"
#include "views/table.h"
#include "views/views.h"

namespace berth::cli {
namespace {

constexpr std::size_t kHitTitleColumns = 50;

// The wall time that long ago.
Result<Millis> time_ago(const Arguments& arguments, std::string_view option) {
  const std::string text = arguments.text(option);
  if (const auto span = span_in(to_integer(text) ? text + "d" : text))
    return io::now().wall - *span;
  return usage_error(fmt::format("{} takes a time such as 30d, 2w, 12h, 10m or 30s", option));
}

Result<Exit> run_search(Context& context) {
  const Arguments& arguments = context.arguments();
  Object params{{"text", arguments.text("TEXT")}};
  put(params, "session", arguments.text("--session"));
  if (arguments.has("--limit")) params["limit"] = arguments.count("--limit");
  const auto found = context.call("history/search", params);
  BERTH_TRY(found);
  const View hits = View(*found)["hits"];
  const Style& style = context.style();
  std::string text = hits.items().empty() ? "Nothing matches.\n" : "";
  for (const View hit : hits.items()) {
    const std::string handle = views::handle_of(hit);
    const std::string turn = one_line(hit["turn"].text());
    std::string about = one_line(hit["kind"].text());
    if (const Millis time = hit["time"].integer().value_or(0); time > 0)
      about += ", " + views::local_time(time);
    const std::string opening =
        turn.empty() ? "berth log " + handle : fmt::format("berth log {} --turn {}", handle, turn);
    text += fmt::format("{} {} {}\n{}  {}\n", style.paint(Ink::bold, handle),
                        fit(one_line(hit["title"].text()), kHitTitleColumns),
                        style.paint(Ink::dim, "(" + about + ")"),
                        style.quote(hit["snippet"].text()), style.paint(Ink::dim, opening));
  }
  context.report(hits, text);
  if (View(*found)["more"].is_true())
    context.hint("There are older matches: add a word, or raise --limit.");
  return Exit::done;
}

// The rows of usage/list, summed over all but `keys`.
Array sum_by(View rows, const std::vector<const char*>& keys) {
  std::map<std::string, std::size_t> places;
  Array sums;
  for (const View row : rows.items()) {
    Object key;
    for (const char* name : keys) key[name] = row[name].json();
    const auto [place, is_new] = places.emplace(print_json(key), sums.size());
    if (is_new) sums.emplace_back(std::move(key));
    Json& sum = sums[place->second];
    auto used = decode<api::Usage>(sum).value_or(api::Usage{});
    used.add(decode<api::Usage>(row).value_or(api::Usage{}));
    for (const char* count : {"turns", "unpriced"}) {
      const std::int64_t turns =
          View(sum)[count].integer().value_or(0) + row[count].integer().value_or(0);
      if (turns > 0) sum.as_object()[count] = turns;
    }
    merge(sum.as_object(), encode_object(used));
  }
  return sums;
}

// The rows of leads and their children, each under the number of the lead at the top.
Json in_trees(View rows) {
  std::set<std::int64_t> tops;
  for (const View row : rows.items()) tops.insert(row["tree"].integer().value_or(0));
  Array kept;
  for (const View row : rows.items()) {
    const std::int64_t top = row[row["tree"] ? "tree" : "number"].integer().value_or(0);
    if (tops.contains(top)) kept.emplace_back(row.object()).as_object()["tree"] = top;
  }
  return kept;
}

// A "+" marks a figure that leaves something out.
std::string cost_of(View sum) {
  const auto cost = sum["costUsd"].number();
  if (!cost) return "-";
  const char* more = sum["unpriced"] ? "+" : "";
  if (*cost > 0 && *cost < 0.01) return fmt::format("${:.2g}{}", std::max(*cost, 0.0001), more);
  return fmt::format("${:.2f}{}", *cost, more);
}

std::string render_usage(const Style& style, std::string_view by, const Array& sums) {
  std::vector<views::Row> rows;
  for (const View sum : sums) {
    const std::string account = fmt::format("{} {}", sum["agent"].text(),
                                            sum["account"] ? sum["account"].text() : "default");
    views::Row& row = rows.emplace_back(
        views::Row{{by == "session" ? views::handle_of(sum)
                    : by == "day"   ? sum["day"].string()
                    : by == "tree"  ? print_json(sum["tree"].json()) + " and its children"
                                    : account,
                    Ink::bold}});
    row.push_back({print_json(sum["turns"].json())});
    const char* more = sum["partial"].is_true() ? "+" : "";
    for (const char* figure : {"inputTokens", "cachedInputTokens", "outputTokens"}) {
      row.push_back({sum[figure] ? print_json(sum[figure].json()) + more : "-"});
    }
    row.push_back({cost_of(sum)});
    row.push_back({sum["title"].string()});
  }
  return views::render_table(style,
                             {by == "session" ? "SESSION"
                              : by == "day"   ? "DAY"
                              : by == "tree"  ? "TREE"
                                              : "ACCOUNT",
                              "TURNS", "INPUT", "CACHED", "OUTPUT", "COST", "TITLE"},
                             std::move(rows));
}

std::int64_t utc_offset_at(Millis wall) {
  const std::time_t seconds = wall / 1000;
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return local.tm_gmtoff / 60;
}

api::ListUsage local_days_since(Millis since) {
  constexpr Millis kDay = 86'400'000;
  api::ListUsage list{since, utc_offset_at(std::max<Millis>(since, 0))};
  std::int64_t offset = list.utc_offset;
  for (Millis day = std::max<Millis>(since, 0), end = io::now().wall + kDay; day < end;
       day += kDay) {
    if (utc_offset_at(day + kDay) == offset) continue;
    const Millis change =
        *std::ranges::partition_point(std::views::iota(day, day + kDay + 1),
                                      [&](Millis time) { return utc_offset_at(time) == offset; });
    offset = utc_offset_at(change);
    list.clock_changes.push_back({change, offset});
  }
  return list;
}

Result<Exit> run_usage(Context& context) {
  const Arguments& arguments = context.arguments();
  const auto since = arguments.has("--since") ? time_ago(arguments, "--since") : Millis{0};
  BERTH_TRY(since);
  const auto listed = context.call("usage/list", encode_object(local_days_since(*since)));
  BERTH_TRY(listed);
  const View rows = View(*listed)["rows"];
  const std::vector<std::pair<std::string, std::vector<const char*>>> groupings{
      {"session", {"session", "number", "name", "title", "agent"}},
      {"tree", {"tree"}},
      {"account", {"agent", "account"}},
      {"day", {"day"}}};
  Json all = Object{};
  std::string text;
  for (const auto& [by, keys] : groupings) {
    if (arguments.has("--by") && arguments.text("--by") != by) continue;
    const Array sums = by == "tree" ? sum_by(in_trees(rows), keys) : sum_by(rows, keys);
    if (by == "tree" && sums.empty() && !arguments.has("--by")) continue;
    text += (text.empty() ? "" : "\n") + render_usage(context.style(), by, sums);
    (arguments.has("--by") ? all : all.as_object()[by + "s"]) = sums;
  }
  return context.report(all, rows.items().empty() ? "No turn has ended in that time.\n" : text);
}

Result<Exit> run_export(Context& context) {
  const auto session = context.session();
  BERTH_TRY(session);
  const bool as_lines = context.json() || context.arguments().text("--format") == "jsonl";
  Console& console = context.console();
  MarkdownExport markdown(*session);
  if (!as_lines) console.print(MarkdownExport::heading(*session));
  BERTH_TRY(context.read_events(*session, 0, [&](const api::Event& event) {
    if (!as_lines) return console.print(markdown.render(event));
    if (!event.is<api::events::ItemDelta>()) console.print_line_of(encode(event));
  }));
  if (!as_lines) console.print(markdown.finish());
  return Exit::done;
}

// berthd does it, since it alone reads journals. It needs no daemon that runs.
Result<Exit> run_restore_backup(Context& context) {
  constexpr Millis kRestoreTimeout = Millis{24} * 3600 * 1000;
  if (!context.host().empty())
    return usage_error("--restore works only on this machine; run it there, through ssh");
  BERTH_TRY(context.paths());
  const io::Paths& paths = *context.paths();
  const std::string file = io::absolute_path(context.arguments().text("FILE"));
  const auto ran = io::run(
      {.argv = {io::sibling_program("berthd"), "--state", paths.state, "--config", paths.config,
                "--restore", file},
       .environment =
           decode<io::Environment>(client::own_place().at("env")).value_or(io::Environment{}),
       .timeout = kRestoreTimeout},
      {});
  BERTH_TRY(ran);
  if (ran->code != 0) {
    return fail(ErrorKind::conflict, ran->errors.empty() ? "the restore was cut short; run it again"
                                                         : std::string(trim(ran->errors)));
  }
  BERTH_TRY(context.call("hello"));
  const std::string replaced(trim(ran->output));
  Object result{{"path", file}};
  put(result, "replaced", replaced);
  std::string text = fmt::format("Restored {}.\n", one_line(file));
  if (!replaced.empty())
    text += fmt::format("The journal that it replaces is kept as {}.\n", one_line(replaced));
  return context.report(Json(std::move(result)), text);
}

Result<Exit> run_backup(Context& context) {
  if (context.arguments().has("--restore")) return run_restore_backup(context);
  const auto hello = context.call("hello");
  BERTH_TRY(hello);
  const auto made = context.call("journal/backup",
                                 {{"path", io::absolute_path(context.arguments().text("FILE"))}});
  BERTH_TRY(made);
  const std::string_view version = View(*hello)["version"].text();
  const std::string contents =
      version != BERTH_VERSION
          ? fmt::format(
                "Keep it private: the daemon is version {}, and may have put in the sessions' "
                "environments, with their keys.\n"
                "To match this berth, which leaves them out: berth daemon restart\n",
                one_line(version))
          : "It holds the history, and no session's environment.\n"
            "It has the built-in agent's conversations from the state folder. For a new disk, "
            "also keep:\n"
            "  the other agents' homes, such as ~/.codex, ~/.claude and ~/.copilot\n"
            "  accounts/, homes/ and worktrees/ in the state folder, and any home that you put "
            "elsewhere\n"
            "  config.toml\n";
  std::string text = fmt::format("Wrote {}. {}", one_line(View(*made)["path"].text()), contents);
  for (const View number : View(*made)["damaged"].items()) {
    text +=
        fmt::format("Session {} is damaged. What could not be read has a notice in its place.\n",
                    number.integer().value_or(0));
  }
  return context.report(*made, text);
}

Result<Exit> run_prune(Context& context) {
  const auto before = time_ago(context.arguments(), "--older-than");
  BERTH_TRY(before);
  const auto listed = context.call("session/list", {{"all", true}});
  BERTH_TRY(listed);
  const bool is_dry = context.arguments().has("--dry-run");
  Array pruned;
  std::string text;
  for (const View session : View(*listed)["sessions"].items()) {
    if (session["status"].text() != "closed" || session["changed"].integer() > *before) continue;
    // The session is the way back to that work.
    if (session["worktree"]["kept"]) {
      text += fmt::format("Left session {}, whose worktree is kept.\n", views::handle_of(session));
      continue;
    }
    if (!is_dry) {
      const auto removed = context.change(
          "session/delete",
          {{"session", session["id"].text()}, {"ifGeneration", session["generation"].json()}});
      // It was restored, or removed, meanwhile.
      if (!removed && (removed.error().kind == ErrorKind::stale ||
                       removed.error().kind == ErrorKind::not_found))
        continue;
      BERTH_TRY(removed);
    }
    pruned.push_back(session.json());
    text += fmt::format("{} session {}: {}\n", is_dry ? "Would remove" : "Removed",
                        views::handle_of(session),
                        one_line(session[session["title"] ? "title" : "cwd"].text()));
  }
  return context.report(Json(std::move(pruned)),
                        text.empty() ? "No session has been closed for that long.\n" : text);
}

}  // namespace

Group history_commands() {
  return {
      "History",
      {{.name = "search",
        .summary = "Find text in all sessions, closed ones too",
        .details =
            "A match has every word, in any case. No character is special. The newest come first.",
        .operands = {{"TEXT", "What to look for", Arity::some}},
        .options = {{"--session", "SESSION", "Only in this one"},
                    {"--limit", "N", "How many matches (default: 50)", ValueKind::count}},
        .examples = {{"berth search 'parse_config('", "Which session touched that?"}},
        .run = run_search,
        .takes_any_text = true},
       {.name = "usage",
        .summary =
            "Sum tokens and cost by session, by a lead with its children, by account and by day",
        .options = {{"--by",
                     "WHAT",
                     "Only this table",
                     ValueKind::text,
                     {"session", "tree", "account", "day"}},
                    {"--since", "AGE", "Only the last 7d, 12h and so on"}},
        .examples = {{"berth usage --by account --since 7d", "The last week"}},
        .run = run_usage},
       {.name = "export",
        .summary = "Print a session as Markdown or JSON lines",
        .operands = {session_operand()},
        .options = {{"--format",
                     "FORMAT",
                     "The default is markdown",
                     ValueKind::text,
                     {"markdown", "jsonl"}}},
        .examples = {{"berth export 3 > fix.md", "To share"}},
        .run = run_export},
       {.name = "backup",
        .summary = "Copy the journal while all goes on, or restore a copy",
        .operands = {{"FILE", "A new file, or the backup to restore"}},
        .options = {{"--restore", "", "Replace the journal with FILE. No session may be live."}},
        .examples = {{"berth backup ~/berth.db", "One consistent SQLite file"},
                     {"berth backup --restore ~/berth.db",
                      "The present journal is kept beside it"}},
        .run = run_backup},
       {.name = "prune",
        .summary = "Remove sessions that were closed long ago",
        .options = {{"--older-than", "AGE", "Such as 30d, 2w or 12h"},
                    {"--dry-run", "", "Only list them"}},
        .examples = {{"berth prune --older-than 30d --dry-run", "See what would go"}},
        .run = run_prune}}};
}

}  // namespace berth::cli
