#include "tools/mcp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "base/text.h"
#include "tools/tools_test.h"

namespace berth::tools {
namespace {

// It lists its tools in two pages, and copies all that it hears to the file `heard`.
constexpr std::string_view kServer = R"(
  answer() { echo "{\"id\":\"$id\",\"result\":$1}"; }
  echo 'Starting up'
  second=b.c
  while read -r line; do
    echo "$line" >>heard
    id=${line#*'"id":"'}; id=${id%%'"'*}
    case $line in
      *'"initialize"'*) answer '{"capabilities":{"tools":{}}}' ;;
      *'/initialized"'*) echo '{"id":1,"method":"ping"}'; echo '{"id":2,"method":"roots/list"}' ;;
      *'"cursor":"more"'*) answer "{\"tools\":[{\"name\":\"$second\"}]}" ;;
      *tools/list*) answer '{"tools":[{"name":"a"}],"nextCursor":"more"}' ;;
      *'"change"'*) second=d; echo '{"method":"notifications/tools/list_changed"}'; answer '{}' ;;
      *'"hang"'*) echo >hanging ;;
      *'"die"'*) echo 'out of cheese' >&2; exit 4 ;;
      *tools/call*) answer "{\"content\":[{\"type\":\"text\",\"text\":\"$WORD $HOME\"}]}" ;;
    esac
  done)";

class Mcp : public Tools {
 protected:
  void start(std::vector<McpServer> others = {}) {
    workspace_.mcp_servers = std::move(others);
    workspace_.mcp_servers.push_back(
        {"s", "sh", {"-c", std::string(kServer)}, {{"WORD", "hello"}}});
    box_.emplace(workspace_);
  }

  std::string names() {
    std::string all;
    for (const Tool& tool : box_->tools({})) {
      if (tool.spec.name.starts_with("mcp__")) all += tool.spec.name + " ";
    }
    return all;
  }
};

TEST_F(Mcp, ListsCallsAndFollowsChanges) {
  start();
  EXPECT_EQ(names(), "mcp__s__a mcp__s__b_c ");
  EXPECT_TRUE(prepare("mcp__s__a", {}).value().asks);
  EXPECT_EQ(call("mcp__s__b_c", {}).text, "hello " + root_);
  const std::string heard = content("heard");
  EXPECT_PRED2(contains, heard, R"("name":"b.c")");
  EXPECT_PRED2(contains, heard, R"("id":1,"result":{})");
  EXPECT_PRED2(contains, heard, R"({"roots":[{"uri":"file://)");
  EXPECT_FALSE(contains(heard, "error")) << "its log line is not answered";
  call("mcp__s__a", {{"do", "change"}});
  EXPECT_EQ(names(), "mcp__s__a mcp__s__d ");
  box_.reset();
  EXPECT_EQ(notices_, "");
}

TEST_F(Mcp, AStopCancelsACall) {
  start();
  ASSERT_EQ(::mkfifo(at("hanging").c_str(), 0600), 0);
  std::stop_source stop;
  const std::jthread stopper([&] {
    const io::Fd hanging(::open(at("hanging").c_str(), O_RDONLY | O_CLOEXEC));
    char byte = 0;
    EXPECT_EQ(::read(hanging.get(), &byte, 1), 1);
    stop.request_stop();
  });
  EXPECT_TRUE(call("mcp__s__a", {{"do", "hang"}}, {stop.get_token()}).failed);
  EXPECT_FALSE(call("mcp__s__a", {}).failed);
  EXPECT_PRED2(contains, content("heard"), "notifications/cancelled");
}

TEST_F(Mcp, AServerThatFailsGivesANoticeAndHarmsNoOther) {
  start({{"absent", "no-such-program"}, {"broken", "sh", {"-c", "echo bad config >&2; exit 1"}}});
  EXPECT_EQ(names(), "mcp__s__a mcp__s__b_c ");
  EXPECT_PRED2(contains, notices_, "absent did not start: there is no program");
  EXPECT_PRED2(contains, notices_, "bad config");
  EXPECT_PRED2(contains, refusal("mcp__s__a", {{"do", "die"}}), "connection ended");
  EXPECT_PRED2(contains, notices_, "out of cheese");
  EXPECT_EQ(names(), "");
  EXPECT_EQ(call("shell", {{"command", "echo fine"}}).text, "fine\n");
}

TEST_F(Mcp, AServerThatNeverAnswersIsGivenUp) {
  std::vector<Tool> tools;
  std::stop_source stop;
  stop.request_stop();
  McpClient(workspace_, {"mute", "sleep", {"1000"}}).add_tools(tools, stop.get_token());
  EXPECT_EQ(notices_, "");
  McpClient(workspace_, {"mute", "sleep", {"1000"}}, 1).add_tools(tools, {});
  EXPECT_PRED2(contains, notices_, "initialize was not answered in time");
  EXPECT_TRUE(tools.empty());
}

TEST_F(Mcp, AnEndlessListOfToolsIsCut) {
  std::string endless(kServer);
  endless.replace(endless.find(R"("cursor":"more")"), 3, "none");
  std::vector<Tool> tools;
  McpClient client(workspace_, {"endless", "sh", {"-c", endless}});
  client.add_tools(tools, {});
  EXPECT_PRED2(contains, notices_, "Only the first 256");
  EXPECT_LE(tools.size(), 256);
}

TEST(McpName, FitsAndIsUnique) {
  EXPECT_EQ(mcp_tool_name("my server", "get-é", {}), "mcp__my_server__get-__");
  EXPECT_NE(mcp_tool_name("s", "a.b", {"mcp__s__a_b"}), "mcp__s__a_b");
  const std::string server(80, 's');
  EXPECT_EQ(mcp_tool_name(server, "a", {}).size(), 64);
  EXPECT_NE(mcp_tool_name(server, "a", {}), mcp_tool_name(server, "b", {}));
}

TEST(McpOutcome, TakesEveryKindOfContent) {
  const Outcome outcome =
      mcp_outcome(parse_json(R"({"isError":true,"structuredContent":{"n":1},"content":[
    {"type":"image","mimeType":"image/jpeg","data":")" +
                             to_base64(kPng) + R"("},
    {"type":"image","mimeType":"image/png","data":"AAAA"},
    {"type":"resource","resource":{"uri":"a:b","text":"body"}},
    {"type":"resource_link","uri":"a:c","name":"link"}]})")
                      .value());
  EXPECT_TRUE(outcome.failed);
  ASSERT_EQ(outcome.images.size(), 1);
  EXPECT_EQ(outcome.images[0].media_type, "image/png");
  EXPECT_EQ(outcome.text,
            "[An image.]\n[Content that cannot be shown: image image/png]\n[Resource a:b]\nbody\n"
            "[Resource a:c: link]\n{\"n\":1}");
}

}  // namespace
}  // namespace berth::tools
