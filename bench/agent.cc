// A synthetic ACP agent, small enough to run a thousand times over.
//
// Its prompt is "COUNT [PER_SECOND [stamped]]". It answers with COUNT chunks, each in a write of
// its own, at that pace or else as fast as it can. Chunk N is "wN ", or if stamped "wN@T ", where T
// is the time of the write in microseconds of the monotonic clock. It obeys a cancel at once.
//
// To "COUNT calls" it answers with that many finished commands, and a chunk after every tenth.
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <random>
#include <sstream>

#include "clock.h"
#include "io/socket.h"
#include "rpc/framer.h"
#include "rpc/message.h"

namespace berth::bench {
namespace {

void send(const std::string& frame) {
  if (!io::write_all(STDOUT_FILENO, frame + "\n")) std::exit(1);
}

void reply(const Json& id, Object result) {
  send(print_json(Object{{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(result)}}));
}

class Agent {
 public:
  void take(View frame) {
    const std::string_view method = frame["method"].text();
    if (method == "initialize") {
      const Object offered{
          {"sessionCapabilities", Object{{"resume", Object()}, {"fork", Object()}}},
          {"_meta", Object{{"berth", Object{{"switchAccount", true}}}}}};
      reply(frame["id"].json(), {{"protocolVersion", 1}, {"agentCapabilities", offered}});
    } else if (method == "session/resume") {
      session_ = frame["params"]["sessionId"].text();
      reply(frame["id"].json(), {});
    } else if (method == "session/new" || method == "session/fork") {
      reply(frame["id"].json(), {{"sessionId", session_}});
    } else if (method == "session/prompt") {
      begin(frame["id"].json(), frame["params"]["prompt"].at(0)["text"].string());
    } else if (method == "session/cancel") {
      if (turn_) end("cancelled");
    } else if (rpc::shape_of(frame) == rpc::Shape::request) {
      send(print_json(rpc::error_response(frame["id"].json(), {ErrorKind::unsupported, "unknown"},
                                          rpc::kMethodNotFound)));
    }
  }

  // Returns the milliseconds until the next one is due, or -1.
  int write_due_chunks() {
    for (; turn_ && turn_->written < turn_->count; ++turn_->written) {
      const std::int64_t now = micros();
      if (now < turn_->due) return static_cast<int>((turn_->due - now + 999) / 1000);
      turn_->due += turn_->interval;
      if (turn_->has_calls) write_call();
      if (turn_->has_calls && turn_->written % 10 != 0) continue;
      send(fmt::format(R"({{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"{}",)"
                       R"("update":{{"sessionUpdate":"agent_message_chunk",)"
                       R"("content":{{"type":"text","text":"w{}{} "}}}}}}}})",
                       session_, turn_->written, turn_->stamped ? fmt::format("@{}", now) : ""));
    }
    if (turn_) end("end_turn");
    return -1;
  }

 private:
  struct Turn {
    Json id;
    std::int64_t count = 0;
    std::int64_t written = 0;
    std::int64_t interval = 0;
    std::int64_t due = 0;
    bool stamped = false;
    bool has_calls = false;
  };

  void write_call() {
    send(fmt::format(
        R"({{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"{0}","update":{{)"
        R"("sessionUpdate":"tool_call","toolCallId":"c{1}","kind":"execute","status":"completed",)"
        R"("rawInput":{{"command":"make test-{1}"}},"content":[{{"type":"content","content":)"
        R"({{"type":"text","text":"Compiled src/part{2}.cc\nAll {1} checks passed\n"}}}}]}}}}}})",
        session_, calls_, calls_ % 997));
    ++calls_;
  }

  void begin(Json id, const std::string& prompt) {
    Turn& turn = turn_.emplace(Turn{std::move(id)});
    std::int64_t per_second = 0;
    std::istringstream(prompt) >> turn.count >> per_second;
    turn.interval = per_second > 0 ? 1'000'000 / per_second : 0;
    turn.stamped = prompt.ends_with("stamped");
    turn.has_calls = prompt.ends_with("calls");
    // Agents that are prompted together do not write in step.
    turn.due = micros() + (std::random_device()() % (turn.interval + 1));
  }

  void end(std::string_view reason) {
    reply(turn_->id, {{"stopReason", reason}});
    turn_.reset();
  }

  std::string session_ = fmt::format("bench-{}", micros());
  std::optional<Turn> turn_;
  std::int64_t calls_ = 0;
};

void run() {
  Agent agent;
  rpc::Framer framer;
  while (true) {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    if (::poll(&input, 1, agent.write_due_chunks()) <= 0) continue;
    std::string bytes;
    if (!io::read_some(STDIN_FILENO, bytes, kKiB)) return;
    framer.append(bytes);
    while (const auto frame = framer.next()) agent.take(parse_json(frame->text).value());
  }
}

}  // namespace
}  // namespace berth::bench

int main() { berth::bench::run(); }
