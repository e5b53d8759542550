// streaming AGENT MODEL PROMPT: prints the reply as it is written. An empty MODEL is the default.
#include <berth/sdk.h>

#include <iostream>

namespace sdk = berth::sdk;

namespace {

void show(const sdk::Event& event) {
  if (!event.subagent.empty()) return;
  if (const auto delta = event.as<sdk::ItemDelta>(); delta && delta->kind == sdk::ItemKind::text) {
    std::cout << delta->text << std::flush;
  }
  if (const auto item = event.as<sdk::ItemCompleted>(); item && item->kind == sdk::ItemKind::tool) {
    std::cerr << '[' << item->title << "]\n";
  }
}

int fail(const sdk::Error& error) {
  std::cerr << error.message << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return fail({.message = "usage: streaming AGENT MODEL PROMPT"});
  const auto session =
      sdk::Client().create({.agent = argv[1], .model = argv[2], .approvals = sdk::Approvals::deny});
  if (!session) return fail(session.error());

  const auto reply = session->stream(argv[3], show, {}, {.timeout = std::chrono::minutes(10)});
  std::cout << '\n';
  const auto closed = session->close();
  if (!reply) return fail(reply.error());
  return closed ? 0 : fail(closed.error());
}
