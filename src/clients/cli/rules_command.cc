// rules.
#include <fmt/format.h>

#include "cli/session_commands.h"
#include "views/table.h"

namespace berth::cli {
namespace {

views::Cell cell_for(api::Approvals decision) {
  return {std::string(name_of(decision)), decision == api::Approvals::allow  ? Ink::green
                                          : decision == api::Approvals::deny ? Ink::red
                                                                             : Ink::yellow};
}

// The session that is named, or else this folder.
Result<Object> scope_of(Context& context, const std::string& session) {
  if (!session.empty()) return Object{{"session", session}};
  BERTH_TRY(context.paths());
  return context.client().place();
}

Result<Exit> check_line(Context& context) {
  if (!context.arguments().has("WORDS")) return usage_error("give a command line, in quotes");
  auto params = scope_of(context, context.arguments().text("--session"));
  BERTH_TRY(params);
  (*params)["command"] = context.arguments().text("WORDS");
  const auto reply = context.call("rule/check", *params);
  BERTH_TRY(reply);
  const auto ruling = decode_leniently<api::Ruling>(*reply);
  const auto because = [](const api::Finding& one) {
    return one.rule + (one.rule.empty() || one.why.empty() ? "" : ": ") + one.why;
  };
  std::vector<views::Row> rows;
  for (const api::Finding& part : ruling.parts)
    rows.push_back({{"  " + part.subject}, cell_for(part.decision), {because(part), Ink::dim}});
  const Style& style = context.style();
  const views::Cell whole = cell_for(ruling.decision);
  return context.report(*reply, fmt::format("{}: {}\n{}{}", style.paint(whole.ink, whole.text),
                                            one_line(because(ruling)),
                                            views::render_table(style, {}, std::move(rows)),
                                            style.quote(ruling.notice, Ink::yellow)));
}

Result<Exit> list_rules(Context& context) {
  const auto params = scope_of(context, context.arguments().text("SESSION"));
  BERTH_TRY(params);
  const auto reply = context.call("rule/list", *params);
  BERTH_TRY(reply);
  const auto list = decode_leniently<api::RuleList>(*reply);
  std::vector<views::Row> rules;
  for (const api::Rule& rule : list.rules)
    rules.push_back(
        {cell_for(rule.decision), {rule.command}, {rule.path}, {rule.tool}, {rule.file, Ink::dim}});
  std::vector<views::Row> grants;
  for (const api::Grant& grant : list.grants)
    grants.push_back({{grant.grant, Ink::bold}, {grant.covers}});
  const Style& style = context.style();
  std::string text =
      rules.empty() ? "No rules.\n"
                    : views::render_table(style, {"DECISION", "COMMAND", "PATH", "TOOL", "FROM"},
                                          std::move(rules));
  if (!grants.empty())
    text += "\n" + views::render_table({style.colour}, {"GRANT", "ALLOWS"}, std::move(grants));
  return context.report(*reply, text + style.quote(list.notice, Ink::yellow));
}

Result<Exit> run_rules(Context& context) {
  const Arguments& arguments = context.arguments();
  if (arguments.text("SESSION") == "check") return check_line(context);
  if (arguments.has("WORDS") || arguments.has("--session") ||
      (arguments.has("--rm") && !arguments.has("SESSION")))
    return usage_error("give `check COMMAND`, a session, a session with `--rm GRANT`, or nothing");
  if (!arguments.has("--rm")) return list_rules(context);
  const auto reply =
      context.change("grant/remove", context.change_params({{"grant", arguments.text("--rm")}}));
  BERTH_TRY(reply);
  return context.report(*reply,
                        fmt::format("Removed grant {}.\n", one_line(arguments.text("--rm"))));
}

}  // namespace

Command rules_command() {
  return {
      .name = "rules",
      .summary = "List the rules and a session's grants, or explain a decision",
      .details = "Rules see only what an agent asks about.",
      .operands = {{"SESSION", "Whose to list (default: this folder's), or the word check",
                    Arity::optional},
                   {"WORDS", "For check: a command line", Arity::any}},
      .options = Options{{"--rm", "GRANT", "Take back what `approve --always` gave"},
                         {"--session", "SESSION", "For check: by this session's rules"}} +
                 change_options(),
      .examples = {{"berth rules check 'git status && rm -r build'", "What would happen, and why"},
                   {"berth rules api --rm a2", "`berth rules api` lists its grants"}},
      .run = run_rules,
      .takes_any_text = true};
}

}  // namespace berth::cli
