// review TASK AGENT MODEL AGENT MODEL: two agents answer at once, then each reviews the other.
// An empty MODEL is the agent's default.
#include <berth/sdk.h>

#include <future>
#include <iostream>

namespace sdk = berth::sdk;

namespace {

std::future<std::string> ask(const sdk::Session& session, std::string text, sdk::Source source) {
  return std::async(std::launch::async, [=] {
    return session.send_and_wait(text, {.source = source})->text.value_or("");
  });
}

std::future<std::string> review(const sdk::Session& reviewer, const sdk::Session& author,
                                const std::string& answer) {
  return ask(reviewer, "Review this answer to the same task:\n\n" + answer,
             sdk::Source::agent(author.id()));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6) {
    std::cerr << "usage: review TASK AGENT MODEL AGENT MODEL\n";
    return 2;
  }
  const sdk::Client client;
  const auto open = [&](const char* agent, const char* model) {
    return client.create({.agent = agent, .model = model, .approvals = sdk::Approvals::deny})
        .value();
  };
  const sdk::Session first = open(argv[2], argv[3]);
  const sdk::Session second = open(argv[4], argv[5]);

  auto first_answer = ask(first, argv[1], sdk::Source::user());
  auto second_answer = ask(second, argv[1], sdk::Source::user());
  auto first_review = review(first, second, second_answer.get());
  auto second_review = review(second, first, first_answer.get());
  std::cout << argv[2] << " on " << argv[4] << ": " << first_review.get() << '\n';
  std::cout << argv[4] << " on " << argv[2] << ": " << second_review.get() << '\n';

  first.close().value();
  second.close().value();
} catch (const sdk::BadResult& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
