// sdk_driver AGENT: an SDK program that the end-to-end tests steer. It takes a command per line
// of stdin, reports as a line of JSON whatever happens, and closes its session at the end.
#include <berth/sdk.h>

#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>

namespace {

using namespace berth::sdk;

class Driver {
 public:
  explicit Driver(const char* agent)
      : session_(
            client_
                .create({.agent = agent,
                         .tools = {tool("lookup"), tool("hold"), tool("explode"), tool("finish")},
                         .on_approval =
                             [this](const AskOpened& ask, std::stop_token) {
                               report("approval", ask.tool);
                               return Approval{Decision::allow};
                             }})
                .value()),
        subscription_(
            session_.on([this](const Event& event) { report("seq", event.seq); }).value()) {
    report("session", session_.id());
  }

  void obey(const std::string& command, const std::string& argument) {
    if (command == "send") {
      sends_.emplace_back([this, argument] { send(argument); });
    } else if (command == "abort") {
      session_.abort().value();
    } else if (command == "tools") {
      const auto set = session_.set_tools({tool(argument)});
      if (!set && set.error().kind != ErrorKind::unsupported) set.value();
      report("tools", set ? "set" : "unsupported");
    } else if (command == "model") {
      session_.set_model(argument).value();
      report("model", client_.list()->at(0).model);
    } else if (command == "history") {
      std::vector<Json> texts;
      for (const Event& event : session_.history().value()) texts.emplace_back(event.data["text"]);
      report("history", Json::array(texts));
    } else if (command == "release") {
      const std::lock_guard lock(mutex_);
      released_ = true;
      release_.notify_all();
    } else {
      throw std::invalid_argument("there is no command " + command);
    }
  }

  void close() { session_.close().value(); }

 private:
  void report(const char* what, const Json& value) {
    const std::lock_guard lock(mutex_);
    std::cout << Json::object({{what, value}}).print() << std::endl;
  }

  void send(const std::string& text) {
    const auto reply = session_.send_and_wait(text);
    if (!reply) return report("reply", "error: " + reply.error().message);
    report("reply",
           reply->outcome == Outcome::completed ? reply->text.value_or("") : "interrupted");
  }

  Tool tool(const std::string& name) {
    const Json key = Json::object({{"key", Json::object({{"type", "string"}})}});
    return {
        .name = name,
        .description = "The driver's " + name,
        .schema = Json::object(
            {{"type", "object"}, {"properties", key}, {"required", Json::array({"key"})}}),
        .handler = [this](const ToolCall& call, std::stop_token stop) { return run(call, stop); },
        .skip_permission = name != "lookup",
        .terminal = name == "finish"};
  }

  std::string run(const ToolCall& call, const std::stop_token& stop) {
    report("ran", call.name);
    if (call.name == "explode") throw std::runtime_error("The handler exploded");
    if (call.name == "hold") {
      std::unique_lock lock(mutex_);
      const bool released = release_.wait(lock, stop, [&] { return released_; });
      lock.unlock();
      if (!released) report("cancelled", call.name);
    }
    return "The value of " + call.arguments["key"].text();
  }

  std::mutex mutex_;
  std::condition_variable_any release_;
  bool released_ = false;
  Client client_;
  Session session_;
  Subscription subscription_;
  std::vector<std::jthread> sends_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: sdk_driver AGENT");
  // Reading must not flush the output, which other threads write.
  std::cin.tie(nullptr);
  Driver driver(argv[1]);
  for (std::string line; std::getline(std::cin, line);) {
    const std::size_t space = line.find(' ');
    driver.obey(line.substr(0, space), line.substr(space + 1));
  }
  driver.close();
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
