#include <gtest/gtest.h>
#include <linux/magic.h>

#include "base/text.h"
#include "cli/doctor.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "views/ask_dialog.h"
#include "views/asks.h"
#include "views/table.h"
#include "views/views.h"

namespace berth::cli {
namespace {

using Words = std::vector<std::string>;

Json json(std::string_view text) { return parse_json(text).value(); }

Result<Arguments> parse_line(std::string_view command, const Words& words) {
  return parse(*find_command(command), words);
}

std::string refusal_of(std::string_view command, const Words& words) {
  const auto parsed = parse_line(command, words);
  return !parsed && exit_for_error(parsed.error()) == Exit::usage ? parsed.error().message : "";
}

TEST(Doctor, NamesANetworkFileSystem) {
  EXPECT_EQ(check_file_system("/state", EXT4_SUPER_MAGIC).status, "ok");
  EXPECT_EQ(check_file_system("/state", SMB_SUPER_MAGIC).status, "problem");
  const Finding nfs = check_file_system("/state", NFS_SUPER_MAGIC);
  EXPECT_EQ(nfs.status, "problem");
  EXPECT_TRUE(nfs.detail.starts_with("/state is on NFS"));
}

TEST(Doctor, KnowsWhenALogoutWouldEndTheKeepers) {
  const std::string login = "0::/user.slice/user-1000.slice/session-3.scope";
  const std::string manager = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/";
  EXPECT_EQ(check_logout({false, true, false}, login).status, "ok");
  EXPECT_EQ(check_logout({true, false, false}, login).status, "ok");
  EXPECT_TRUE(contains(check_logout({true, true, true}, login).remedy, "daemon restart"));
  EXPECT_TRUE(
      contains(check_logout({true, false, true}, manager + "tab.scope").remedy, "daemon restart"));
  EXPECT_EQ(check_logout({true, false, false}, manager + "berth.service").remedy,
            "run: loginctl enable-linger");
  EXPECT_EQ(check_logout({true, true, true}, manager + "berth.service").status, "ok");
  EXPECT_EQ(check_logout({true, true, true}, manager + "berth.slice/run-1.scope").status, "ok");
}

TEST(Display, SpellsOutWhatCouldDriveATerminalOrHideText) {
  EXPECT_EQ(visible("a\x1b[2Jb\rc\x7f\a"), R"(a\x1b[2Jb\rc\x7f\x07)");
  EXPECT_EQ(visible("\xc2\x9b \u202e\u202c \u2066\u2069 \u200b"),
            R"(\x9b \u202e\u202c \u2066\u2069 \u200b)");
  EXPECT_EQ(visible("\x9b"), "\uFFFD");
  EXPECT_EQ(visible("é 日本 👩‍💻\n\t"), "é 日本 👩‍💻\n\t");
  EXPECT_EQ(one_line("a\nb\t"), R"(a\nb\t)");
}

TEST(Display, SpellsOutAllThatHasNoGlyph) {
  EXPECT_EQ(visible("a\u00ad\u034f\u3164\u2800\u00a0\ufe0f\u200db\U000e0100"),
            R"(a\xad\u034f\u3164\u2800\xa0\ufe0f\u200db\U000e0100)");
  for (const char* shaped : {"\u2764\ufe0f\u200d\U0001f525", "\u0645\u06cc\u200c\u0631"}) {
    EXPECT_EQ(visible(shaped), shaped);
  }
}

TEST(Display, EscapesTheSameInJsonAndKeepsTheValue) {
  const Json value = "é\u009b\u202e\u202c\U000e0041";
  const std::string shown = visible_json(print_json(value));
  EXPECT_EQ(shown, R"("é\u009b\u202e\u202c\udb40\udc41")");
  EXPECT_EQ(parse_json(shown).value(), value);
}

TEST(Display, MeasuresAndCutsByColumns) {
  EXPECT_EQ(width_of("a日e\u0301🙂"), 6U);
  EXPECT_EQ(fit("日本語", 6), "日本語");
  EXPECT_EQ(fit("日本語", 4), "日…");
}

TEST(Display, KeepsEveryRowOfAQuoteBehindTheBar) {
  EXPECT_EQ(Style{.columns = 10}.quote("ls\n\nabcdef日本語!"),
            "  │ ls\n  │ \n  │ abcdef\n  ┆ 日本語\n  ┆ !\n");
}

TEST(Display, ColoursADiffOnlyWhereColourIsWanted) {
  EXPECT_EQ(Style{}.quote_diff("-a\n+b\n"), "  │ -a\n  │ +b\n");
  const std::string coloured = Style{.colour = true}.quote_diff("-a\n+b\n");
  EXPECT_TRUE(contains(coloured, "\x1b[31m-a\x1b[0m") && contains(coloured, "\x1b[32m+b\x1b[0m"));
}

TEST(Table, AlignsWideCharactersAndLeavesOutEmptyColumns) {
  EXPECT_EQ(views::render_table({}, {"A", "UNUSED", "B"},
                                {{{"日本"}, {""}, {"x\n"}}, {{"abc"}, {""}, {""}}}),
            "A     B\n日本  x\\n\nabc\n");
}

TEST(Table, CutsTheLastColumnToTheTerminal) {
  EXPECT_EQ(views::render_table({.columns = 16}, {"A", "B"}, {{{"a"}, {std::string(30, 'b')}}}),
            "A  B\na  bbbbbbbbbbbb…\n");
}

TEST(Views, ListsSessionsByTheDaemonsRank) {
  const Json sessions = json(R"([
    {"number":1,"rank":4,"agent":"codex","status":"closed","changed":0,"cwd":"/a"},
    {"number":2,"rank":3,"agent":"codex","status":"idle","changed":7140000,"cwd":"/b","held":2},
    {"number":3,"rank":0,"agent":"codex","status":"asking","changed":7195000,"title":"Fix"}])");
  EXPECT_EQ(views::render_sessions({}, sessions, {}, 7'200'000),
            "#  AGENT  STATUS  FOR  WAITING  ABOUT\n"
            "3  codex  asking  5s            Fix\n"
            "2  codex  idle    1m   2 held   /b\n"
            "1  codex  closed  2h            /a\n");
}

TEST(Views, AnAskCannotImitateOurOwnLines) {
  const Json ask = json(R"({"ask":"a1","kind":"approval","title":"Run\n? Approval a2",
                            "detail":"rm -rf ~\r\u001b[2Kls\n? Approval a2: ls"})");
  EXPECT_EQ(
      views::render_ask({}, ask),
      "? Approval a1: Run\\n? Approval a2\n  │ rm -rf ~\\r\\x1b[2Kls\n  │ ? Approval a2: ls\n");
}

TEST(Views, HintsUseANameOnlyIfItIsSafeToPaste) {
  EXPECT_EQ(views::handle_of(json(R"({"number":4,"name":"My-api.2"})")), "My-api.2");
  EXPECT_EQ(views::handle_of(json(R"({"number":4,"name":"a; rm x"})")), "4");
}

TEST(AskDialog, OnlyABareYesAllows) {
  views::AskDialog dialog(json(R"({"kind":"approval"})"));
  for (const char* unclear : {"\n", "yes but not that", "yy", "abort", "nothing"}) {
    EXPECT_FALSE(dialog.take(unclear)) << unclear;
  }
  EXPECT_EQ(dialog.take("Y\n"), (Object{{"decision", "allow"}}));
  EXPECT_EQ(dialog.take("always"), (Object{{"decision", "allow_always"}}));
  EXPECT_EQ(dialog.take("n"), (Object{{"decision", "deny"}}));
  EXPECT_EQ(dialog.take("no, Use git"), (Object{{"decision", "deny"}, {"reason", "Use git"}}));
}

TEST(AskDialog, TakesChoicesByNumberOrAnyText) {
  views::AskDialog dialog(json(R"({"kind":"question","questions":[
    {"choices":[{"label":"red"},{"label":"blue"}]},
    {"choices":[{"label":"x"},{"label":"y"}],"multiple":true},
    {"choices":[{"label":"few"}]}]})"));
  EXPECT_FALSE(dialog.take("2"));
  EXPECT_EQ(dialog.prompt(), "Answer to question 2 (numbers with commas, or text): ");
  EXPECT_FALSE(dialog.take("2, 1"));
  EXPECT_EQ(dialog.take("42"), (Object{{"answers", Array{"blue", "y, x", "42"}}}));
}

TEST(Parse, KeepsTextExactlyAsGiven) {
  const Words text{"[a,b]", "++", "", "{}", "- item", "stop", "-"};
  Words words{"3", "--wait"};
  words.insert(words.end(), text.begin(), text.end());
  const Arguments arguments = parse_line("send", words).value();
  EXPECT_EQ(arguments.all("TEXT"), text);
  EXPECT_TRUE(arguments.has("--wait"));
  EXPECT_EQ(parse_line("send", {"3", "--", "--wait"}).value().text("TEXT"), "--wait");
}

TEST(Parse, NamesWhatIsWrong) {
  EXPECT_EQ(refusal_of("show", {}), "SESSION is required");
  EXPECT_EQ(refusal_of("show", {"1", "--all"}), R"(show does not take "--all")");
  EXPECT_EQ(refusal_of("log", {"1", "--after=x"}), R"(--after must be a whole number, not "x")");
  EXPECT_EQ(refusal_of("wait", {"1", "--timeout", "nan"}),
            R"(--timeout must be a number of seconds, not "nan")");
  EXPECT_EQ(refusal_of("new", {"codex", "--approvals", "yes"}),
            R"(--approvals must be one of ask, allow, deny, not "yes")");
  EXPECT_NE(refusal_of("new", {"codex", "--name", "a", "--name", "b"}), "");
  EXPECT_NE(refusal_of("approve", {"1", "a1", "--always=false"}), "");
}

TEST(Help, EveryCommandIsListedAndHasAnExampleOfItself) {
  for (const Group& group : command_table()) {
    for (const Command& command : group.commands) {
      const std::string help = render_help({}, command);
      const std::string examples = help.substr(help.find("\nExamples\n"));
      EXPECT_TRUE(contains(examples, "berth " + std::string(command.name))) << command.name;
      EXPECT_TRUE(contains(render_overview({}), "  " + std::string(command.name))) << command.name;
      EXPECT_TRUE(parse(command, {"--help"}).value().has("--help")) << command.name;
    }
  }
}

}  // namespace
}  // namespace berth::cli
