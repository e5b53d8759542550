#include <fcntl.h>
#include <gtest/gtest.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/text.h"
#include "io/file.h"
#include "io/identity.h"
#include "io/system.h"
#include "tools/overflow.h"
#include "tools/tools_test.h"

namespace berth::tools {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

// Prints the pid of a process that has left its parent, its Unix session and its environment, and
// that ignores SIGTERM.
const std::string kEscape =
    R"(echo $(env -i setsid sh -c 'trap "" TERM; sleep 1000 >/dev/null & echo $!');)";

bool is_alive(std::string_view output) {
  return io::Process::read(std::stoi(std::string(output))).has_value();
}

std::string repeat(std::string_view text, int times) {
  std::string out;
  while (times-- > 0) out += text;
  return out;
}

TEST_F(Tools, EverySchemaIsStrictAndOnlyLookingIsReadOnly) {
  std::string read_only;
  for (const Tool& tool : box_->tools({})) {
    EXPECT_TRUE(check_schema(tool.spec.schema));
    EXPECT_PRED2(contains, refusal(tool.spec.name, {{"stray", 1}}), "'stray'");
    if (tool.read_only) read_only += tool.spec.name + " ";
  }
  EXPECT_EQ(read_only, "read search fetch ");
  EXPECT_FALSE(io::exists(workspace_.overflow_folder));
}

TEST_F(Tools, ReadGivesPagesOfLines) {
  make("a", "one\r\ntwo\xff\nthree");
  EXPECT_EQ(call("read", {{"path", "a"}}).text, "1\tone\n2\ttwo\uFFFD\n3\tthree\n");
  EXPECT_EQ(call("read", {{"path", "a"}, {"offset", 2}, {"limit", 1}}).text,
            "2\ttwo\uFFFD\n[There is more. Go on with offset 3.]");
  EXPECT_PRED2(contains, refusal("read", {{"path", "a"}, {"offset", 9}}), "only 3 lines");
  make("wide", repeat(repeat("é", 5000) + "\n", 100));
  const std::string page = call("read", {{"path", "wide"}}).text;
  EXPECT_PRED2(contains, page, "é [The rest of this line is cut");
  EXPECT_TRUE(page.ends_with("offset 8.]"));
}

TEST_F(Tools, ReadTakesImagesAndFoldersAndRefusesTheRest) {
  make("sub/picture", kPng);
  make("binary", "a\0b"s);
  ASSERT_EQ(::mkfifo(at("fifo").c_str(), 0600), 0);
  const models::Block image = call("read", {{"path", "sub/picture"}}).images.at(0);
  EXPECT_EQ(image.media_type, "image/png");
  EXPECT_EQ(from_base64(image.text), kPng);
  EXPECT_EQ(call("read", {{"path", "."}}).text, "binary\nfifo\nsub/\n");
  EXPECT_PRED2(contains, refusal("read", {{"path", "binary"}}), "is binary");
  EXPECT_PRED2(contains, refusal("read", {{"path", "fifo"}}), "pipe, socket or device");
  EXPECT_PRED2(contains, refusal("read", {{"path", "/dev/zero"}}), "pipe, socket or device");
  EXPECT_PRED2(contains, refusal("read", {{"path", "none"}}), "No such file");
}

TEST_F(Tools, LookingOutsideTheFolderAsks) {
  make("../work2/secret", "x");
  fs::create_symlink("../work2", at("out"));
  fs::create_symlink("../absent", at("dangling"));
  fs::create_symlink("loop", at("loop"));
  for (const char* tool : {"read", "search"}) {
    for (const char* path :
         {"../work2/secret", "out/secret", "none/../out", "out/..", "dangling", "~/x"}) {
      EXPECT_TRUE(prepare(tool, {{"path", path}}).value().asks) << path;
    }
    for (const char* path : {".", "a/b", "out/../work/a", "~/overflow/a"}) {
      EXPECT_FALSE(prepare(tool, {{"path", path}}).value().asks) << path;
    }
  }
  EXPECT_EQ(prepare("read", {{"path", "out/secret"}}).value().path, root_ + "/work2/secret");
  EXPECT_PRED2(contains, refusal("read", {{"path", "loop"}}), "loop of links");
}

TEST_F(Tools, ALinkThatComesAfterTheApprovalIsNotFollowed) {
  make("../other/secret", "x");
  const std::vector actions{prepare("read", {{"path", "sub/secret"}}).value(),
                            prepare("search", {{"path", "sub"}}).value(),
                            prepare("write", {{"path", "sub/new"}, {"content", ""}}).value()};
  fs::create_symlink("../other", at("sub"));
  for (const Action& action : actions)
    EXPECT_PRED2(contains, action.run({}).text, "leads elsewhere");
}

TEST_F(Tools, BytesThatAreNotUtf8AreNeverChangedUnseen) {
  make("latin", "caf\xe9=1\n");
  const auto written = prepare("write", {{"path", "latin"}, {"content", "caf\uFFFD=1\nb=2\n"}});
  ASSERT_FALSE(written);
  EXPECT_TRUE(contains(written.error().message, "not UTF-8"));
  call("edit", {{"path", "latin"}, {"old", "=1\n"}, {"new", "=1\nb=2\n"}});
  EXPECT_EQ(content("latin"), "caf\xe9=1\nb=2\n");
}

TEST_F(Tools, WriteShowsItsChangeAndMakesFolders) {
  const mode_t mask = ::umask(022);
  const Action action = prepare("write", {{"path", "a/b/c"}, {"content", "new\n"}}).value();
  EXPECT_TRUE(action.asks);
  EXPECT_EQ(action.change.value().before, std::nullopt);
  EXPECT_EQ(action.change.value().after, "new\n");
  EXPECT_FALSE(io::exists(at("a")));
  EXPECT_FALSE(action.run({}).failed);
  EXPECT_EQ(content("a/b/c"), "new\n");
  EXPECT_EQ(fs::status(at("a/b/c")).permissions(), fs::perms(0644));
  ::umask(mask);
  make("dos", "a\r\n");
  call("write", {{"path", "dos"}, {"content", "b\nc\n"}});
  EXPECT_EQ(content("dos"), "b\r\nc\r\n");
}

TEST_F(Tools, EditKeepsEndingsModeLinkAndOtherBytes) {
  make("real", "a\r\nb\r\n\xe9\nc\n");
  fs::permissions(at("real"), fs::perms(0751));
  fs::create_symlink("real", at("link"));
  fs::create_hard_link(at("real"), at("../old"));
  EXPECT_FALSE(call("edit", {{"path", "link"}, {"old", "a\nb"}, {"new", "x\ny\nz"}}).failed);
  EXPECT_FALSE(call("edit", {{"path", "link"}, {"old", "c"}, {"new", "c\nd"}}).failed);
  EXPECT_EQ(content("real"), "x\r\ny\r\nz\r\n\xe9\nc\nd\n");
  EXPECT_EQ(fs::status(at("real")).permissions(), fs::perms(0751));
  EXPECT_TRUE(fs::is_symlink(at("link")));
  EXPECT_EQ(content("../old"), "a\r\nb\r\n\xe9\nc\n") << "it is replaced, never written in place";
  EXPECT_EQ(io::list_folder(at(".")).size(), 2);
}

TEST_F(Tools, EditRefusesAnAmbiguousOrMissingMatch) {
  make("a", "x\nyyy\nx\n");
  EXPECT_PRED2(contains, refusal("edit", {{"path", "a"}, {"old", "x"}, {"new", ""}}),
               "lines 1 and 3");
  EXPECT_PRED2(contains, refusal("edit", {{"path", "a"}, {"old", "yy"}, {"new", ""}}),
               "more than once");
  EXPECT_PRED2(contains, refusal("edit", {{"path", "a"}, {"old", "q"}, {"new", ""}}),
               "does not occur");
  EXPECT_PRED2(contains, refusal("edit", {{"path", "b"}, {"old", "q"}, {"new", ""}}),
               "does not exist");
  call("edit", {{"path", "a"}, {"old", "x"}, {"new", "xx"}, {"all", true}});
  EXPECT_EQ(content("a"), "xx\nyyy\nxx\n");
}

TEST_F(Tools, AFileThatChangedAfterItsDiffIsLeftAlone) {
  make("a", "one");
  const Action action = prepare("edit", {{"path", "a"}, {"old", "one"}, {"new", "two"}}).value();
  make("a", "one more");
  EXPECT_PRED2(contains, action.run({}).text, "changed after the diff");
  EXPECT_EQ(content("a"), "one more");
}

TEST_F(Tools, SearchFindsLinesAndNamesAndSkipsTheRest) {
  for (const char* name :
       {"a.c", "src/b.h", "src/deep/c.c", ".git/d", "build/e.c", "f.log", "keep.log", "../out/g"}) {
    make(name, "hay\nNeedle\n");
  }
  make(".gitignore", "/build/\n*.log\n!keep.log\n");
  make("binary", "\0\nNeedle\n"s);
  fs::create_symlink("../out", at("folder-link"));
  fs::create_symlink("../out/g", at("file-link"));
  EXPECT_EQ(call("search", {{"pattern", "(?i)^ne+dle$"}}).text,
            "a.c:2:Needle\nkeep.log:2:Needle\nsrc/b.h:2:Needle\nsrc/deep/c.c:2:Needle\n");
  EXPECT_EQ(call("search", {{"glob", "*.c"}}).text, "a.c\nsrc/deep/c.c\n");
  EXPECT_EQ(call("search", {{"glob", "src/**/*.{c,h}"}}).text, "src/b.h\nsrc/deep/c.c\n");
  EXPECT_EQ(call("search", {{"path", "build"}, {"pattern", "hay"}}).text, "build/e.c:1:hay\n");
  EXPECT_PRED2(contains, refusal("search", {{"pattern", "("}}), "no regular expression");
  EXPECT_EQ(call("search", {{"glob", "*.log"}, {"pattern", "(?<=h)ay"}}).text, "keep.log:1:hay\n");
  for (const char* glob : {"deep/*", "./src/deep/*"})
    EXPECT_EQ(call("search", {{"path", "src"}, {"glob", glob}}).text, "src/deep/c.c\n");
  EXPECT_EQ(call("search", {{"path", "f.log"}, {"pattern", "hay"}}).text, "f.log:1:hay\n");
  EXPECT_EQ(call("search", {{"path", "binary"}, {"pattern", "N"}}).text, "Nothing was found.\n");
}

TEST_F(Tools, SearchHeedsIgnoreFilesAboveItsPathUpToTheRepository) {
  for (const char* name : {"src/a.c", "src/b.log", "src/made/c.c"}) make(name, "");
  make(".gitignore", "*.log\n/src/made/\n");
  EXPECT_EQ(call("search", {{"path", "src"}}).text, "src/a.c\n");
  make(".git/HEAD", "");
  make("../.gitignore", "*\n");
  EXPECT_EQ(call("search", {{"path", "src"}}).text, "src/a.c\n");
}

TEST_F(Tools, SearchTakesNoOptionsFromTheModelOrTheUser) {
  make("-a", "--files\r\n--FILES\n");
  make("../config", "--ignore-case\n");
  make("../.config/git/ignore", "*\n");
  workspace_.environment["RIPGREP_CONFIG_PATH"] = at("../config");
  box_.emplace(workspace_);
  EXPECT_EQ(call("search", {{"pattern", "--files$"}}).text, "-a:1:--files\n");
  EXPECT_EQ(call("search", {{"path", "-a"}, {"glob", "-a"}}).text, "-a\n");
  EXPECT_PRED2(contains, refusal("search", {{"pattern", "a\0b"s}}), "NUL");
}

TEST_F(Tools, SearchNamesTheRemedyForAMissingRipgrep) {
  fs::create_symlink("/bin/true", at("rg"));
  workspace_.environment["PATH"] = ".";
  box_.emplace(workspace_);
  EXPECT_PRED2(contains, refusal("search", {{"pattern", "x"}}), "install ripgrep");
}

TEST_F(Tools, SearchIsBoundedAndStops) {
  make("many", repeat("x\n", 1000));
  const std::string found = call("search", {{"pattern", "x"}}).text;
  EXPECT_EQ(split_lines(found).size(), 501);
  EXPECT_PRED2(contains, found, "ended at its limit");
  make("hard", repeat("a", 100) + "!");
  EXPECT_PRED2(contains, call("search", {{"pattern", "^(?=a)(a+)+$"}}).text, "too hard");
  std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(call("search", {{"pattern", "x"}}, {stop.get_token()}).text, "[Stopped.]");
}

TEST_F(Tools, LongOutputIsCutAndStaysReadable) {
  const std::string whole = "start" + repeat("€", 20000) + "middle" + repeat("€", 20000) + "end";
  make("long", whole);
  const std::string text = call("shell", {{"command", "cat long"}}).text;
  EXPECT_LE(text.size(), kMaxOutcomeBytes);
  EXPECT_TRUE(is_utf8(text) && text.starts_with("start€") && text.ends_with("€end"));
  EXPECT_FALSE(contains(text, "€middle"));
  const std::string path =
      workspace_.overflow_folder + "/" + io::list_folder(workspace_.overflow_folder).at(0);
  EXPECT_PRED2(contains, text, path);
  EXPECT_PRED2(contains, call("read", {{"path", path}, {"offset", 14}}).text, "€middle€");
}

TEST_F(Tools, TheOverflowFolderHasALimit) {
  const Overflow overflow(workspace_.overflow_folder, 100 * kKiB);
  for (int i = 0; i < 4; ++i) overflow.fit(std::string(40 * kKiB, 'x'));
  EXPECT_EQ(io::list_folder(workspace_.overflow_folder).size(), 2);
  EXPECT_PRED2(contains, Overflow("/dev/null/x").fit(std::string(40 * kKiB, 'x')),
               "could not be kept");
}

TEST_F(Tools, WhatIsPastALimitIsRefusedOrLeftOut) {
  make("picture", kPng);
  fs::resize_file(at("picture"), (3600 * kKiB) + 1);
  EXPECT_PRED2(contains, refusal("read", {{"path", "picture"}}), "smaller copy");
  make("lines", repeat("\n", 2001));
  EXPECT_TRUE(call("read", {{"path", "lines"}}).text.ends_with("offset 2001.]"));

  const std::string large = std::string(4 * kMiB, 'x') + "y";
  make("large", large);
  EXPECT_PRED2(contains, refusal("write", {{"path", "new"}, {"content", large}}), "4 MiB");
  EXPECT_PRED2(contains, refusal("edit", {{"path", "large"}, {"old", "y"}, {"new", ""}}), "4 MiB");
  const Object swelling{{"path", "lines"}, {"old", "\n"}, {"new", large}, {"all", true}};
  EXPECT_PRED2(contains, refusal("edit", swelling), "4 MiB");
  EXPECT_LT(call("search", {{"path", "large"}, {"pattern", "y"}}).text.size(), 400);

  EXPECT_PRED2(contains, refusal("shell", {{"command", "true"}, {"timeout", 86'401}}), "86400");
  EXPECT_PRED2(contains, Overflow(workspace_.overflow_folder).fit(large + large),
               "the first 8388608");
}

TEST_F(Tools, JobsAreRefusedAndForgottenPastTheirLimits) {
  const Object job{{"command", "exec sleep 1000"}, {"background", true}};
  for (int i = 0; i < 32; ++i) ASSERT_FALSE(call("shell", job).failed);
  EXPECT_PRED2(contains, refusal("shell", job), "32 jobs are running");
  for (int id = 1; id <= 17; ++id) call("job", {{"action", "end"}, {"id", id}});
  EXPECT_FALSE(call("shell", job).failed);
  EXPECT_PRED2(contains, refusal("job", {{"action", "read"}, {"id", 1}}), "no job 1");
  EXPECT_PRED2(contains, call("job", {{"action", "read"}, {"id", 2}}).text, "Job 2: ended");
}

TEST_F(Tools, ShellGivesOutputErrorsAndExitCode) {
  const std::string command = "cat; pwd\nprintf '\\xff' >&2; exit 3";
  const Action action = prepare("shell", {{"command", command}}).value();
  EXPECT_EQ(action.title, command);
  EXPECT_TRUE(action.asks);
  const Outcome outcome = action.run({});
  EXPECT_EQ(outcome.text, workspace_.cwd + "\n\uFFFD\n[Exit code 3.]");
  EXPECT_TRUE(outcome.failed);
  EXPECT_EQ(outcome.exit_code, 3);
  EXPECT_EQ(call("shell", {{"command", "kill -KILL 0"}}).exit_code, 137);
  EXPECT_EQ(busy_, "");
}

TEST_F(Tools, ShellStreamsWholeCharacters) {
  ASSERT_EQ(::mkfifo(at("go").c_str(), 0600), 0);
  const io::Fd go = io::Fd(::open(at("go").c_str(), O_RDWR | O_CLOEXEC));
  std::vector<std::string> chunks;
  const auto on_output = [&](std::string_view text) {
    chunks.emplace_back(text);
    EXPECT_TRUE(io::write_all(go.get(), "\n"));
  };
  call("shell", {{"command", R"(printf 'a\xe2\x82'; read <go; printf '\xac')"}}, {{}, on_output});
  EXPECT_EQ(chunks, (std::vector<std::string>{"a", "€"}));
}

TEST_F(Tools, AFloodOfOutputIsBounded) {
  std::size_t streamed = 0;
  const Outcome outcome = call("shell", {{"command", "yes | head -c 12000000; echo last"}},
                               {{}, [&](std::string_view text) { streamed += text.size(); }});
  EXPECT_TRUE(outcome.text.ends_with("y\nlast\n"));
  EXPECT_LT(streamed, 2 * kMiB);
  EXPECT_LT(fs::directory_iterator(workspace_.overflow_folder)->file_size(), 6 * kMiB);
}

TEST_F(Tools, AStopEndsTheWholeTree) {
  std::stop_source stop;
  const Outcome outcome = call("shell", {{"command", kEscape + "sleep 1000"}},
                               {stop.get_token(), [&](std::string_view) { stop.request_stop(); }});
  EXPECT_TRUE(outcome.failed && outcome.text.ends_with("[Stopped.]")) << outcome.text;
  EXPECT_FALSE(is_alive(outcome.text));
}

TEST_F(Tools, OnlyThisInstallationsDaemonOutlivesItsCommand) {
  fs::create_symlink("/bin/sh", at("berthd"));
  ASSERT_EQ(::mkfifo(at("go").c_str(), 0600), 0);
  const io::Fd go(::open(at("go").c_str(), O_RDWR | O_CLOEXEC));
  const auto start = [&](const std::string& arguments) {
    const std::string command = "./berthd -c 'echo $$; read x <go' " + arguments + " & ";
    return call("shell", {{"command", "head -1 < <(" + command + ")"}}).text;
  };
  const std::string named = start("");
  const std::string own = start("--state ~/.local/state/berth");
  box_.reset();
  EXPECT_FALSE(is_alive(named));
  EXPECT_TRUE(is_alive(own));
}

TEST_F(Tools, ATimeoutEndsACommand) {
  EXPECT_PRED2(contains, refusal("shell", {{"command", "sleep 1000"}, {"timeout", 0.01}}),
               "timeout of 0.01 s");
}

TEST_F(Tools, WhatACommandLeavesBecomesAJobOfItsTurn) {
  const std::string earlier = call("shell", {{"command", kEscape}}).text;
  EXPECT_PRED2(contains, earlier, "left running is job 1");
  box_->begin_turn();
  const std::string later = call("shell", {{"command", "sleep 1000 & echo $!"}}).text;
  EXPECT_TRUE(is_alive(later));
  box_->end_turn_commands();
  EXPECT_FALSE(is_alive(later));
  EXPECT_TRUE(is_alive(earlier));
  EXPECT_EQ(busy_, "+");
  box_.reset();
  EXPECT_FALSE(is_alive(earlier));
}

TEST_F(Tools, JobsAreWaitedForListedAndEnded) {
  call("shell", {{"command", "echo done; exit 2"}, {"background", true}});
  EXPECT_EQ(call("job", {{"action", "wait"}, {"id", 1}}).text,
            "done\n[Job 1: ended with exit code 2.]");
  EXPECT_EQ(call("job", {{"action", "read"}, {"id", 1}}).text, "[Job 1: ended with exit code 2.]");
  call("shell", {{"command", "sleep 1000"}, {"background", true}});
  EXPECT_EQ(call("job", {{"action", "wait"}, {"id", 2}, {"timeout", 0.001}}).text,
            "[Job 2: running.]");
  EXPECT_PRED2(contains, call("job", {{"action", "list"}}).text, "2\trunning\tsleep 1000");
  EXPECT_EQ(busy_, "+-+");
  EXPECT_PRED2(contains, call("job", {{"action", "end"}, {"id", 2}}).text, "Job 2: ended");
  EXPECT_EQ(busy_, "+-+-");
  EXPECT_PRED2(contains, refusal("job", {{"action", "read"}, {"id", 9}}), "no job 9");
}

TEST_F(Tools, ATreeEndsWhenItsOwnerDies) {
  io::Pipe output = io::make_pipe().value();
  const pid_t owner = ::fork();
  if (owner == 0) {
    const auto reaper = keeper::Reaper::start({.argv = {"/bin/sh", "-c", "setsid sleep 1000 &"},
                                               .environment = workspace_.environment,
                                               .fds = {-1, output.write.get()}});
    ::_exit(reaper && (*reaper)->next().value().left_others ? 0 : 1);
  }
  output.write = io::Fd();
  int status = 1;
  ::waitpid(owner, &status, 0);
  EXPECT_EQ(status, 0);
  char byte = 0;
  EXPECT_EQ(::read(output.read.get(), &byte, 1), 0) << "nothing is left to hold the pipe";
}

TEST_F(Tools, AnEditForgivesSpacesAndQuotesButNoDoubt) {
  const auto edited = [&](std::string_view text, const char* old, const char* fresh) {
    make("f", text);
    const auto action = prepare("edit", {{"path", "f"}, {"old", old}, {"new", fresh}});
    return action ? action->change.value().after : "refused";
  };
  EXPECT_EQ(edited("x = \u201Ca\u201D;  \r\ny\r\nz \r\n", "\"a\";\ny", "1;\nw"),
            "x = 1;\r\nw\r\nz \r\n");
  EXPECT_EQ(edited("f:\n\tif a:\n\t\tb\n", "  if a:\n    b\n", "  if c:\n    d\n  e\n"),
            "f:\n\tif c:\n\t\td\n\te\n");
  EXPECT_EQ(edited("    a\n    b\n", "a\nb", "a\n  c"), "    a\n      c\n");
  EXPECT_EQ(edited("a \nb\na  \nb\n", "a\nb", "c"), "refused");
  EXPECT_EQ(edited("a\n  b\n", "a\nb", "a\nc"), "refused");
}

TEST_F(Tools, SeveralEditsApplyTogetherOrNotAtAll) {
  make("f", "one two");
  const auto with = [&](const char* second) {
    return prepare("edit", {{"path", "f"},
                            {"edits", Array{Object{{"old", "one"}, {"new", "1"}},
                                            Object{{"old", second}, {"new", "2"}}}}});
  };
  EXPECT_EQ(with("two").value().change.value().after, "1 2");
  EXPECT_PRED2(contains, with("three").error().message, "in edits.1");
}

TEST_F(Tools, AChangedFileKeepsItsAccessList) {
  // Its owner and user 0 may read and write, and its group and the others nothing.
  const std::string list =
      "\2\0\0\0\1\0\6\0\xFF\xFF\xFF\xFF\2\0\6\0\0\0\0\0\4\0\0\0\xFF\xFF\xFF\xFF"
      "\x10\0\6\0\xFF\xFF\xFF\xFF\x20\0\0\0\xFF\xFF\xFF\xFF"s;
  constexpr const char* kName = "system.posix_acl_access";
  make("listed", "a");
  make("plain", "a");
  ASSERT_EQ(::setxattr(at("listed").c_str(), kName, list.data(), list.size(), 0), 0);
  ASSERT_EQ(::setxattr(at(".").c_str(), "system.posix_acl_default", list.data(), list.size(), 0),
            0);
  for (const char* name : {"listed", "plain"}) {
    EXPECT_FALSE(prepare("write", {{"path", name}, {"content", "b"}}).value().run({}).failed);
  }
  std::string kept(list.size(), '\0');
  ::getxattr(at("listed").c_str(), kName, kept.data(), kept.size());
  EXPECT_EQ(kept, list);
  EXPECT_LT(::getxattr(at("plain").c_str(), kName, nullptr, 0), 0);
}

TEST_F(Tools, ALargeImageIsShrunk) {
  const std::vector<unsigned char> grey(std::size_t{4000} * 20, 100);
  stbi_write_png(at("wide.png").c_str(), 4000, 20, 1, grey.data(), 0);
  const Outcome outcome = prepare("read", {{"path", "wide.png"}}).value().run({});
  const std::string bytes = from_base64(outcome.images.at(0).text).value();
  int width = 0;
  int height = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> pixels(
      stbi_load_from_memory(reinterpret_cast<const unsigned char*>(bytes.data()),
                            static_cast<int>(bytes.size()), &width, &height, nullptr, 1),
      stbi_image_free);
  EXPECT_EQ(std::pair(width, height), std::pair(2000, 10));
  EXPECT_EQ(*pixels, 100);
}

}  // namespace
}  // namespace berth::tools
