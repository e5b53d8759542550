// bench-listener SOCKET CHUNKS
//
// Subscribes to every session, and prints an empty line. Once that many stamped chunks have come,
// it prints how many microseconds each took from the agent's write. Node's own pauses would be
// longer than most of them.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>

#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "clock.h"
#include "io/socket.h"
#include "rpc/framer.h"
#include "rpc/message.h"

namespace berth::bench {
namespace {

void take_stamps(std::string_view text, std::vector<std::int64_t>& times) {
  for (std::size_t at = 0; (at = text.find('@')) != text.npos;) {
    text.remove_prefix(at + 1);
    times.push_back(micros() - to_integer(text.substr(0, text.find(' '))).value());
  }
}

int listen(const std::string& path, std::size_t count) {
  const io::Fd socket = io::connect_to(path).value();
  io::send_some(socket.get(), print_json(rpc::request(1, "event/subscribe", Object())) + "\n");
  rpc::Framer framer;
  std::vector<std::int64_t> times;
  times.reserve(count);
  while (times.size() < count) {
    pollfd input{socket.get(), POLLIN, 0};
    ::poll(&input, 1, -1);
    std::string bytes;
    if (!io::read_some(socket.get(), bytes, kMiB)) return 1;
    framer.append(bytes);
    while (const auto frame = framer.next()) {
      const Json message = parse_json(frame->text).value();
      if (View(message)["result"] && !io::write_all(1, "\n")) return 1;
      const View event = View(message)["params"]["event"];
      if (event["type"].text() == "item.delta") take_stamps(event["data"]["text"].text(), times);
    }
  }
  fmt::print("{}\n", fmt::join(times, "\n"));
  return 0;
}

}  // namespace
}  // namespace berth::bench

int main(int argc, char** argv) {
  return argc == 3 ? berth::bench::listen(argv[1], std::stoul(argv[2])) : 2;
}
