#include "homes/homes.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sqlite3.h>
#include <unistd.h>
#include <zstd.h>

#include <filesystem>
#include <set>

#include "base/text.h"
#include "io/file.h"
#include "io/system.h"
#include "records/files.h"

namespace berth::homes {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

std::string id(int number) { return fmt::format("00000000-0000-7000-8000-{:012}", number); }

std::string rollout(const std::string& ids) {
  return "/sessions/2030/01/31/rollout-2030-01-31T12-00-00-" + ids + ".jsonl";
}

std::string event(const std::string& payload) {
  return R"({"type":"event_msg","payload":{)" + payload + "}}\n";
}

std::string codex_item(const std::string& turn, const std::string& item) {
  return event(R"("type":"item_completed","turn_id":")" + turn + R"(","item":)" + item);
}

// Its id is its message.
std::string codex_turn(const std::string& text, const std::string& items = "",
                       const std::string& end = R"("type":"task_complete")") {
  return event(R"("type":"task_started","turn_id":")" + text + '"') +
         R"({"type":"response_item","payload":{"type":"message","role":"user","content":[{"text":"<environment_context>"}]}})"
         "\n" +
         codex_item(text, R"({"type":"UserMessage","content":[{"type":"text","text":")" + text +
                              R"("}]})") +
         items + event(end);
}

std::string codex_header(const std::string& more = "") {
  return R"({"type":"session_meta","payload":{"cwd":"/w","history_mode":"paginated")" + more +
         "}}\n";
}

std::string codex_fork(const std::string& base, const std::string& inherited) {
  return codex_header(fmt::format(R"(,"history_base":{{"thread_id":"{}","end_byte_offset":{}}})",
                                  base, inherited.size()));
}

std::string claude(const std::string& uuid, const std::string& parent, const std::string& type,
                   const std::string& content, const std::string& more = "") {
  return fmt::format(
      R"({{"uuid":"{}","parentUuid":{},"type":"{}","cwd":"/w","message":{{"content":{}}}{}}})"
      "\n",
      uuid, parent.empty() ? "null" : '"' + parent + '"', type, content, more);
}

std::string copilot(const std::string& type, const std::string& data,
                    const std::string& more = "") {
  return fmt::format(R"({{"type":"{}","data":{{{}}}{}}})"
                     "\n",
                     type, data, more);
}

class HomesTest : public testing::Test {
 protected:
  ~HomesTest() override { fs::remove_all(root); }

  static void put_file(const std::string& path, const std::string& bytes) {
    fs::create_directories(fs::path(path).parent_path());
    ASSERT_TRUE(io::write_file(path, bytes));
  }

  static std::string bytes_of(const std::string& path) {
    return io::read_file(path, kMiB).value_or("missing");
  }

  static void age(const std::string& path, int hours) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(hours));
  }

  static std::set<std::string> files_in(const std::string& home) {
    std::set<std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(home)) {
      if (!entry.is_directory()) files.insert(entry.path().string().substr(home.size()));
    }
    return files;
  }

  // A line for each turn.
  static Lines story(Protocol protocol, const std::string& home, const std::string& conversation) {
    const auto whole = read(protocol, home, conversation);
    if (!whole) return {whole.error().message};
    Lines lines;
    for (const core::PastTurn& turn : whole->turns) {
      std::string line;
      for (const core::PastEntry& entry : turn.entries) {
        line += fmt::format("{}{}:{}", entry.subagent, entry.kind ? name_of(*entry.kind) : "user",
                            entry.text);
        for (const char* key : {"title", "exitCode"}) {
          if (entry.fields.contains(key)) line += " " + print_json(entry.fields.at(key));
        }
        if (entry.status != core::ItemStatus::completed)
          line += fmt::format(" {}", name_of(entry.status));
        line += "|";
      }
      lines.push_back(fmt::format("{}{}@{}", line, name_of(turn.outcome), turn.mark));
    }
    return lines;
  }

  const std::string root = testing::TempDir() + "homes-" + io::random_uuid();
  const std::string a = root + "/a";
  const std::string b = root + "/b";
};

TEST_F(HomesTest, CompressedRolloutsAreListedReadAndCarried) {
  const auto compressed = [](const std::string& text) {
    std::string bytes(ZSTD_compressBound(text.size()), '\0');
    bytes.resize(ZSTD_compress(bytes.data(), bytes.size(), text.data(), text.size(), 1));
    return bytes;
  };
  const std::string inherited = codex_header() + std::string(200 * kKiB, '\n') + codex_turn("one");
  const std::string fork = codex_fork(id(1), inherited) + codex_turn("two");
  put_file(a + rollout(id(1)) + ".zst", compressed(inherited + codex_turn("later")));
  put_file(a + rollout(id(2)) + ".zst", compressed(fork));
  EXPECT_EQ(list(Protocol::codex, a, 10).value().size(), 2U);
  const Lines told = story(Protocol::codex, a, id(2));
  EXPECT_EQ(told.size(), 2U);
  ASSERT_TRUE(carry(Protocol::codex, id(2), a, b));
  EXPECT_EQ(bytes_of(b + rollout(id(2))), fork);
  EXPECT_EQ(story(Protocol::codex, b, id(2)), told);

  const std::string whole = compressed(fork);
  ASSERT_TRUE(records::copy_file(a + rollout(id(2)) + ".zst", b + "/kept.jsonl.zst"));
  EXPECT_EQ(bytes_of(b + "/kept.jsonl.zst"), whole);
  put_file(a + rollout(id(2)) + ".zst", whole.substr(0, whole.size() / 2));
  EXPECT_FALSE(read(Protocol::codex, a, id(2)));
}

TEST_F(HomesTest, TheHomeComesFromTheEnvironment) {
  EXPECT_EQ(home_of(Protocol::claude, {{"HOME", "/h"}}).value(), "/h/.claude");
  EXPECT_EQ(home_of(Protocol::codex, {{"HOME", "/h"}, {"CODEX_HOME", "/c"}}).value(), "/c");
  EXPECT_EQ(home_of(Protocol::copilot, {{"COPILOT_HOME", "c"}}).error().kind, ErrorKind::invalid);
  EXPECT_EQ(home_of(Protocol::copilot, {}).error().kind, ErrorKind::invalid);
  EXPECT_EQ(home_of(Protocol::acp, {{"HOME", "/h"}}).error().kind, ErrorKind::unsupported);
}

TEST_F(HomesTest, AnIdIsNeverAPathOrAnOption) {
  put_file(a + "/session-state/events.jsonl", "");
  put_file(a + "/events.jsonl", "");
  for (const char* bad : {"", ".", "..", "../../a", "--help"}) {
    EXPECT_FALSE(read(Protocol::copilot, a, bad)) << bad;
    EXPECT_FALSE(carry(Protocol::copilot, bad, a, b)) << bad;
    EXPECT_FALSE(open_arguments(Protocol::codex, {bad})) << bad;
  }
  EXPECT_FALSE(io::exists(b));
}

TEST_F(HomesTest, ReadsCodexItemsAndOutcomes) {
  const std::string items =
      codex_item("one", R"({"type":"Reasoning","summary_text":["Hm"],"raw_content":[]})") +
      codex_item(
          "one",
          R"({"type":"CommandExecution","command":["sh","-c","ls | wc"],"parsed_cmd":[{"cmd":"ls"}],)"
          R"("status":"failed","aggregated_output":"no","exit_code":3})");
  put_file(
      a + rollout(id(1)),
      codex_header() +
          codex_turn(
              "one",
              items + "{\"torn\n" +
                  codex_item(
                      "one",
                      R"({"type":"FileChange","changes":{"/f":{"type":"add","content":"x"}}})") +
                  codex_item(
                      "one",
                      R"({"type":"AgentMessage","content":[{"type":"Text","text":"Hi"}]})")) +
          codex_turn("two", "", R"("type":"turn_aborted")") +
          codex_turn(
              "three", "",
              R"("type":"task_complete","error":{"message":"no","codex_error_info":"usage_limit_exceeded"})"));
  EXPECT_EQ(
      story(Protocol::codex, a, id(1)),
      (Lines{
          R"(user:one|reasoning:Hm|tool:no "ls | wc" 3 failed|file_change: "/f"|text:Hi|completed@one)",
          "user:two|interrupted@two", "user:three|failed@three"}));
  EXPECT_EQ(read(Protocol::codex, a, id(1))->turns.at(2).fault->cause, core::Cause::quota);
}

TEST_F(HomesTest, ACodexForkOfAForkTakesOnlyWhatItInherits) {
  const std::string first = codex_header() + codex_turn("one");
  const std::string second = codex_fork(id(1), first) + codex_turn("two");
  put_file(a + rollout(id(1)), first + codex_turn("later"));
  put_file(a + rollout(id(2)), second);
  put_file(a + rollout(id(3)), codex_fork(id(2), second) + codex_turn("three"));
  put_file(a + "/auth.json", "secret");
  put_file(b + rollout(id(2)), second + codex_turn("further"));
  ASSERT_TRUE(carry(Protocol::codex, id(3), a, b));
  EXPECT_EQ(
      story(Protocol::codex, b, id(3)),
      (Lines{"user:one|completed@one", "user:two|completed@two", "user:three|completed@three"}));
  EXPECT_EQ(files_in(b), (std::set{rollout(id(1)), rollout(id(2)), rollout(id(3))}));
  EXPECT_EQ(bytes_of(b + rollout(id(1))), first);
  EXPECT_EQ(bytes_of(b + rollout(id(2))), second + codex_turn("further"));

  put_file(b + rollout(id(1)), codex_header() + codex_turn("other"));
  EXPECT_EQ(carry(Protocol::codex, id(3), a, b).error().kind, ErrorKind::conflict);
  io::remove_file(a + rollout(id(1)));
  EXPECT_EQ(carry(Protocol::codex, id(3), a, b).error().kind, ErrorKind::agent);
}

TEST_F(HomesTest, CodexsCacheLearnsOfANewerRollout) {
  const std::string kept = codex_header() + codex_turn("one");
  put_file(a + rollout(id(1)), kept + codex_turn("undone"));
  put_file(a + rollout(id(1) + "_" + id(2)), codex_fork(id(1), kept) + codex_turn("two"));
  put_file(b + rollout(id(1)), kept);
  sqlite3* cache = nullptr;
  ASSERT_EQ(sqlite3_open((b + "/state_5.sqlite").c_str(), &cache), SQLITE_OK);
  const auto rows_changed_by = [&](const std::string& sql) {
    EXPECT_EQ(sqlite3_exec(cache, sql.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
    return sqlite3_changes(cache);
  };
  rows_changed_by("CREATE TABLE threads (id, rollout_path)");
  rows_changed_by(fmt::format("INSERT INTO threads VALUES ('{}', 'old'), ('other', 'old')", id(1)));
  for (int repeat = 0; repeat < 2; ++repeat) ASSERT_TRUE(carry(Protocol::codex, id(1), a, b));
  EXPECT_EQ(rows_changed_by(fmt::format("DELETE FROM threads WHERE rollout_path = '{}'",
                                        b + rollout(id(1) + "_" + id(2)))),
            1);
  sqlite3_close(cache);
  EXPECT_EQ(story(Protocol::codex, b, id(1)),
            (Lines{"user:one|completed@one", "user:two|completed@two"}));
}

TEST_F(HomesTest, ListsTheNewestThatHaveAMessage) {
  for (const int number : {1, 2, 3}) {
    put_file(a + rollout(id(number)), codex_header() + codex_turn(std::to_string(number)));
    age(a + rollout(id(number)), number == 2 ? 1 : 1 + number);
  }
  put_file(a + rollout(id(4)), codex_header());
  put_file(a + rollout(id(5)), codex_header(R"(,"source":{"subagent":{}})") + codex_turn("child"));
  put_file(a + "/session_index.jsonl", fmt::format(R"({{"id":"{0}","thread_name":"Old"}})"
                                                   "\n"
                                                   R"({{"id":"{0}","thread_name":"New"}})",
                                                   id(1)));
  Lines lines;
  const auto listed = list(Protocol::codex, a, 2);
  for (const Listed& one : listed.value()) {
    lines.push_back(
        fmt::format("{} {} {} {}", one.conversation, one.first_message, one.cwd, one.title));
  }
  EXPECT_EQ(lines, (Lines{id(2) + " 2 /w ", id(1) + " 1 /w New"}));
}

TEST_F(HomesTest, FollowsClaudesLiveBranch) {
  put_file(
      a + "/projects/-w/c.jsonl",
      claude("1", "", "user",
             R"([{"type":"text","text":"<system-reminder>x"},{"type":"text","text":"one"}])") +
          claude("2", "1", "assistant",
                 R"([{"type":"tool_use","id":"x","name":"Bash","input":{"command":"ls"}}])") +
          claude("3", "2", "assistant",
                 R"([{"type":"tool_use","id":"y","name":"Bash","input":{"command":"id"}}])") +
          claude("4", "2", "user", R"([{"type":"tool_result","tool_use_id":"x","content":"f"}])") +
          claude("5", "3", "user", R"("[Request interrupted by user]")") +
          claude("6", "5", "user", R"("undone")") +
          claude("7", "5", "user", R"("<command-name>/model</command-name>")") +
          claude("8", "", "system", "null", R"(,"logicalParentUuid":"7")") +
          claude("9", "8", "user", R"("summary")", R"(,"isCompactSummary":true)") +
          claude("10", "9", "user", R"("two")") +
          claude("11", "10", "assistant", R"([{"type":"text","text":"Hi"}])") +
          claude("12", "", "user", R"("child")", R"(,"isSidechain":true)") +
          R"({"type":"custom-title","customTitle":"Title"})");
  EXPECT_EQ(story(Protocol::claude, a, "c"),
            (Lines{R"(user:one|tool:f "ls"|tool: "id" interrupted|interrupted@3)",
                   "user:two|text:Hi|completed@11"}));
  EXPECT_EQ(read(Protocol::claude, a, "c")->title, "Title");
  EXPECT_EQ(list(Protocol::claude, a, 9)->at(0).first_message, "one");
}

TEST_F(HomesTest, CarriesClaudesSubagentsAndKeepsACopyThatWentOnByItself) {
  put_file(a + "/projects/-w/c.jsonl", "one\ntwo\n");
  put_file(a + "/projects/-w/c/subagents/s.jsonl", "child\n");
  put_file(a + "/projects/-w/other.jsonl", "");
  put_file(a + "/.credentials.json", "secret");
  fs::create_symlink(a + "/.credentials.json", a + "/projects/-w/c/link");
  put_file(b + "/projects/-w/c.jsonl", "one\n");
  ASSERT_TRUE(carry(Protocol::claude, "c", a, b));
  EXPECT_EQ(files_in(b),
            (std::set<std::string>{"/projects/-w/c.jsonl", "/projects/-w/c/subagents/s.jsonl"}));

  put_file(b + "/projects/-w/c.jsonl", "one\nelse\n");
  ASSERT_TRUE(carry(Protocol::claude, "c", a, b));
  EXPECT_EQ(bytes_of(b + "/projects/-w/c.jsonl"), "one\ntwo\n");
  EXPECT_EQ(bytes_of(b + "/projects/-w/c.jsonl.replaced"), "one\nelse\n");
}

TEST_F(HomesTest, ReadsAndCarriesCopilot) {
  const std::string folder = "/session-state/c";
  put_file(a + folder + "/events.jsonl",
           copilot("session.start", R"("context":{"cwd":"/w"})") +
               copilot("user.message", R"("content":"one")") +
               copilot("system.message", R"("content":"You are")") +
               copilot("user.message", R"("content":"errand")", R"(,"agentId":"s/")") +
               copilot("assistant.message", R"("content":"Ran")", R"(,"agentId":"s/")") +
               copilot("user.message", R"("content":"left","delivery":"steering")") +
               copilot("assistant.message", R"("content":"Hi","reasoningText":"Hm")") +
               copilot("assistant.turn_end", "", R"(,"id":"e1")") +
               copilot("assistant.turn_end", "", R"(,"id":"e2","agentId":"s/")") +
               copilot("user.message", R"("content":"two")") + copilot("abort", "") +
               copilot("assistant.turn_end", "", R"(,"id":"e3")") + R"({"type":"user.mess)");
  put_file(a + folder + "/workspace.yaml", "id: c\nclient_name: sdk\nname: 'It''s: so'\n");
  put_file(a + folder + "/inuse.1.lock", "1");
  ASSERT_TRUE(carry(Protocol::copilot, "c", a, b));
  EXPECT_EQ(files_in(b), (std::set{folder + "/events.jsonl", folder + "/workspace.yaml"}));
  EXPECT_EQ(story(Protocol::copilot, b, "c"),
            (Lines{"user:one|s/text:Ran|user:left|reasoning:Hm|text:Hi|completed@e1",
                   "user:two|interrupted@e3"}));
  EXPECT_EQ(read(Protocol::copilot, b, "c")->title, "It's: so");
  EXPECT_EQ(read(Protocol::copilot, b, "c")->cwd, "/w");

  fs::resize_file(b + folder + "/events.jsonl", records::kMaxConversationBytes + 1);
  EXPECT_EQ(read(Protocol::copilot, b, "c").error().kind, ErrorKind::too_large);
}

TEST_F(HomesTest, OnlyALiveWriterCounts) {
  const std::string lock = a + "/thread-writer-locks/c.lock";
  put_file(lock, "");
  EXPECT_FALSE(is_in_use(Protocol::codex, a, "c"));
  const auto held = io::try_lock(lock);
  EXPECT_TRUE(is_in_use(Protocol::codex, a, "c"));

  const std::string note = fmt::format(R"({{"sessionId":"c","pid":{})", ::getpid());
  put_file(a + "/sessions/1.json", note + "}");
  EXPECT_TRUE(is_in_use(Protocol::claude, a, "c"));
  EXPECT_FALSE(is_in_use(Protocol::claude, a, "other"));
  put_file(a + "/sessions/1.json", note + R"(,"procStart":"1"})");
  EXPECT_FALSE(is_in_use(Protocol::claude, a, "c"));

  const std::string sign = fmt::format("{}/session-state/c/inuse.{}.lock", a, ::getpid());
  put_file(sign, "");
  EXPECT_TRUE(is_in_use(Protocol::copilot, a, "c"));
  age(sign, 1);
  EXPECT_FALSE(is_in_use(Protocol::copilot, a, "c"));
}

}  // namespace
}  // namespace berth::homes
