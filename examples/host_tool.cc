// host_tool AGENT [MODEL]: gives the agent a function of this program, and asks before each call.
#include <berth/sdk.h>

#include <iostream>

namespace sdk = berth::sdk;

namespace {

sdk::Tool stock_tool() {
  return {
      .name = "count_stock",
      .description = "Says how many of a part are in the warehouse.",
      .schema = sdk::Json::parse(R"({
        "type": "object",
        "properties": {"part": {"type": "string"}},
        "required": ["part"]
      })")
                    .value(),
      .handler = [](const sdk::ToolCall& call, std::stop_token) -> sdk::Result<std::string> {
        const std::string part = call.arguments["part"].text();
        std::cout << "Counting: " << part << '\n';
        if (part != "bolt") return sdk::Error{.message = "there is no part named " + part};
        return "1200";
      },
  };
}

sdk::Approval ask_the_user(const sdk::AskOpened& ask, std::stop_token) {
  std::cout << ask.title << '\n' << ask.detail << "\nAllow? [y/N] " << std::flush;
  std::string line;
  std::getline(std::cin, line);
  if (line == "y") return {.decision = sdk::Decision::allow};
  return {.decision = sdk::Decision::deny, .reason = "The user said no."};
}

}  // namespace

int main(int argc, char** argv) try {
  const auto session = sdk::Client().create({
      .agent = argc > 1 ? argv[1] : "codex",
      .model = argc > 2 ? argv[2] : "",
      .tools = {stock_tool()},
      .on_approval = ask_the_user,
  });
  const auto reply = session->send_and_wait("How many of the part \"bolt\" are in stock?");
  session->close().value();
  std::cout << reply->text.value_or("") << '\n';
} catch (const sdk::BadResult& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
