// A client for what is too quick to time from Node, whose own pauses would be much of the result.
// It subscribes to every session, prints an empty line, and at the end prints times in
// microseconds.
//
//   bench-client listen SOCKET N   Of N stamped chunks, from the agent's write
//   bench-client stop SOCKET N     From a Stop to `turn.ended`, once in each of the first N
//   sessions
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>

#include <cstdlib>
#include <vector>

#include "api/events.h"
#include "base/text.h"
#include "clock.h"
#include "io/socket.h"
#include "rpc/framer.h"
#include "rpc/message.h"

namespace berth::bench {
namespace {

using Times = std::vector<std::int64_t>;

class Client {
 public:
  explicit Client(const std::string& path) : socket_(io::connect_to(path).value()) {
    send("event/subscribe", {});
    next();
    if (!io::write_all(1, "\n")) std::exit(1);
  }

  void send(std::string_view method, Object params) {
    io::send_some(socket_.get(), print_json(rpc::request(1, method, std::move(params))) + "\n");
  }

  // The data of the next event of that type.
  Json await(std::string_view type) {
    while (true) {
      const Json frame = next();
      const View event = View(frame)["params"]["event"];
      if (event["type"].text() == type) return event["data"].json();
    }
  }

 private:
  Json next() {
    while (true) {
      if (const auto frame = framer_.next()) return parse_json(frame->text).value();
      pollfd input{socket_.get(), POLLIN, 0};
      ::poll(&input, 1, -1);
      std::string bytes;
      if (!io::read_some(socket_.get(), bytes, kMiB)) std::exit(1);
      framer_.append(bytes);
    }
  }

  io::Fd socket_;
  rpc::Framer framer_;
};

Times time_chunks(Client& client, std::size_t count) {
  Times times;
  times.reserve(count);
  while (times.size() < count) {
    const Json delta = client.await(api::events::ItemDelta::kType);
    std::string_view text = View(delta)["text"].text();
    for (std::size_t at = 0; (at = text.find('@')) != text.npos;) {
      text.remove_prefix(at + 1);
      times.push_back(micros() - to_integer(text.substr(0, text.find(' '))).value());
    }
  }
  return times;
}

Times time_stops(Client& client, std::size_t count) {
  Times times;
  for (std::size_t session = 1; session <= count; ++session) {
    client.send("message/send", {{"session", session}, {"text", "1000000 50"}});
    client.await(api::events::ItemDelta::kType);
    const std::int64_t began = micros();
    client.send("turn/stop", {{"session", session}});
    client.await(api::events::TurnEnded::kType);
    times.push_back(micros() - began);
  }
  return times;
}

}  // namespace
}  // namespace berth::bench

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  berth::bench::Client client(words.at(1));
  const auto measure = words[0] == "stop" ? berth::bench::time_stops : berth::bench::time_chunks;
  fmt::print("{}\n", fmt::join(measure(client, std::stoul(words.at(2))), "\n"));
}
