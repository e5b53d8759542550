// hello AGENT [MODEL]: sends one message and prints the reply.
#include <berth/sdk.h>

#include <iostream>

int main(int argc, char** argv) try {
  const berth::sdk::Client client;
  const auto session =
      client.create({.agent = argc > 1 ? argv[1] : "codex", .model = argc > 2 ? argv[2] : ""});
  const auto reply = session->send_and_wait("Say hello.");
  session->close().value();
  std::cout << reply->text.value_or("") << '\n';
} catch (const berth::sdk::BadResult& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
