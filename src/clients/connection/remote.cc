#include "connection/remote.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "base/codec.h"
#include "base/text.h"
#include "io/process.h"
#include "io/socket.h"
#include "io/system.h"
#include "keeper/orders.h"

namespace berth::client {
namespace {

// With what a login script prints before it.
constexpr std::size_t kMaxGreetingBytes = 4 * kMiB;
constexpr Millis kGreetingMillis = 30'000;
constexpr Millis kLastWordsMillis = 200;

std::string shell_word(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

// Nothing if the stream ends first. The daemon says nothing until it is called, so nothing follows.
Result<std::optional<Json>> read_greeting(int socket, const Until& until) {
  for (std::string text; text.size() < kMaxGreetingBytes;) {
    BERTH_TRY(wait_for(socket, POLLIN, until));
    if (!io::read_some(socket, text, kMaxGreetingBytes)) break;
    const std::size_t start = text.find(std::string(kGreeting) + "{");
    if (start == std::string::npos || !text.ends_with('\n')) continue;
    return parse_json(std::string_view(text).substr(start + kGreeting.size())).map([](Json place) {
      return std::optional(std::move(place));
    });
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> Remote::command(const std::vector<std::string>& words,
                                         bool on_terminal) const {
  std::vector<std::string> argv = ssh;
  // ssh takes the first value of an option, so the config's own come before these.
  std::vector<std::string> options{"-t"};
  if (!on_terminal)
    options = {"-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oServerAliveInterval=5",
               "-oServerAliveCountMax=3"};
  options.emplace_back("-oRemoteCommand=none");
  argv.insert(argv.end() - 1, options.begin(), options.end());
  argv.push_back(berth);
  for (const std::string& word : words) argv.push_back(shell_word(word));
  return argv;
}

Result<Greeted> connect_to(const Remote& remote, const Until& until) {
  const auto dead = [&](std::string_view why) {
    return fail(ErrorKind::internal, fmt::format("cannot reach berth on {}: {}", remote.name, why));
  };
  const io::Environment environment = io::current_environment();
  std::vector<std::string> argv = remote.command({"proxy", "--greet"}, false);
  const auto program = io::find_program(argv[0], environment, ".");
  if (!program)
    return dead(fmt::format("there is no {} on the PATH; install OpenSSH's client", argv[0]));
  argv[0] = io::absolute_path(*program);
  std::array<int, 2> pair{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair.data()) != 0)
    return io::errno_failure("make a socket");
  io::Fd ours(pair[0]);
  io::Fd theirs(pair[1]);
  auto errors = io::make_pipe();
  BERTH_TRY(errors);
  // In a session of its own, Ctrl-C does not end it. It ends with its input.
  BERTH_TRY(io::spawn({.argv = argv,
                       .environment = environment,
                       .cwd = ".",
                       .fds = {theirs.get(), theirs.get(), errors->write.get()},
                       .new_session = true,
                       .detached = true}));
  theirs = io::Fd();
  errors->write = io::Fd();
  io::set_non_blocking(ours.get());
  auto greeting = read_greeting(ours.get(), until.within(kGreetingMillis));
  if (!greeting) return until.has_come() ? fail(greeting.error()) : dead("it did not answer");
  if (auto& place = *greeting) return Greeted{Connection(std::move(ours)), std::move(*place)};
  std::string said;
  const Until briefly = until.within(kLastWordsMillis);
  while (said.size() < kKiB && wait_for(errors->read.get(), POLLIN, briefly) &&
         io::read_some(errors->read.get(), said, kKiB)) {
  }
  return dead(fmt::format("{}; check that `{} {} --version` works with no prompt",
                          trim(said).empty() ? "the link ended" : trim(said),
                          fmt::join(remote.ssh, " "), remote.berth));
}

Object own_place() {
  io::Environment environment = io::current_environment();
  // With it, a new agent would count as part of the session that this process runs in.
  environment.erase(keeper::kMarker);
  return {{"cwd", io::absolute_path(".")}, {"env", encode(environment)}};
}

}  // namespace berth::client
