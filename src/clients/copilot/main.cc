// berth-copilot stands in for the Copilot runtime, on stdio or on loopback TCP.
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <span>

#include "base/text.h"
#include "copilot/connection.h"
#include "io/loopback.h"
#include "io/socket.h"
#include "io/system.h"

namespace berth::bridges::copilot {
namespace {

constexpr int kUsage = 2;
constexpr std::int64_t kMaxPort = 65535;
constexpr int kAcceptBackoffMillis = 100;
constexpr std::string_view kHelp =
    R"(berth-copilot serves the Copilot SDKs from berth. Set COPILOT_CLI_PATH to it, and BERTH_AGENT to the
agent, which is otherwise copilot.

  --stdio                serve on stdin and stdout
  --port N               otherwise listen on this port of 127.0.0.1, or on any that is free
  --version, --help

With COPILOT_CONNECTION_TOKEN set, a client must give that token. Copilot gets every other flag as
it is. On another agent --auth-token-env, --no-auto-login, --log-level and --session-idle-timeout
change nothing, and the rest are refused.
)";

struct Options {
  bool stdio = false;
  std::int64_t port = 0;
  api::Startup startup;   // With the names of the sign-in's variables, and no values.
  std::string foreign;    // The first word that only Copilot can honour.
  std::string_view text;  // To print in place of running.
};

Result<Options> parse(std::span<char*> words) {
  Options options;
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    if (word == "--help" || word == "-h") return Options{.text = kHelp};
    if (word == "--version") return Options{.text = "berth-copilot " BERTH_VERSION "\n"};
    if (word == "--stdio") options.stdio = true;
    if (is_one_of(word, {"--stdio", "--headless", "--server", "--no-auto-update"})) continue;
    const std::string_view name = word.substr(0, word.find('='));
    if (name == "--host") return fail(ErrorKind::invalid, "--host cannot be honoured");
    const bool has_value =
        is_one_of(name, {"--port", "--auth-token-env", "--log-level", "--session-idle-timeout"});
    const std::size_t first = index;
    if (has_value && name == word && ++index == words.size())
      return fail(ErrorKind::invalid, fmt::format("{} needs a value", word));
    const std::string_view value = name == word ? words[index] : word.substr(name.size() + 1);
    if (name == "--port") {
      options.port = to_integer(value).value_or(-1);
      continue;
    }
    const bool signs_in = is_one_of(name, {"--auth-token-env", "--no-auto-login"});
    if (name == "--auth-token-env") options.startup.sign_in_env[std::string(value)] = "";
    if (!has_value && !signs_in && options.foreign.empty()) options.foreign = word;
    auto& kept = signs_in ? options.startup.sign_in_arguments : options.startup.arguments;
    for (std::size_t at = first; at <= index; ++at) kept.emplace_back(words[at]);
  }
  if (options.port < 0 || options.port > kMaxPort)
    return fail(ErrorKind::invalid, "--port is from 0 to 65535");
  return options;
}

std::string take(io::Environment& environment, const std::string& name) {
  const auto node = environment.extract(name);
  return node ? node.mapped() : "";
}

Result<> set_up(Bridge& bridge, const Options& options) {
  io::Environment& environment = bridge.environment = io::current_environment();
  bridge.client = io::random_uuid();
  bridge.token = take(environment, "COPILOT_CONNECTION_TOKEN");
  const std::string name = take(environment, "BERTH_AGENT");
  bridge.agent.name = name.empty() ? "copilot" : name;
  const auto listed = bridge.daemon.call(
      "agent/list", {{"cwd", io::absolute_path(".")}, {"env", encode(environment)}}, {});
  BERTH_TRY(listed);
  for (const View agent : View(*listed)["agents"].items()) {
    if (agent["agent"].text() != bridge.agent.name) continue;
    bridge.agent.is_copilot = agent["protocol"].text() == "copilot";
    bridge.agent.takes_provider =
        bridge.agent.name == "builtin" || agent["program"].text().ends_with("/berth-agent");
  }
  if (!bridge.agent.is_copilot && !options.foreign.empty()) {
    return fail(ErrorKind::unsupported, fmt::format("{} cannot be honoured on {}; leave it out",
                                                    options.foreign, bridge.agent.name));
  }
  // No other agent gets the token, and neither does Copilot on one of berth's accounts.
  bridge.startup = options.startup;
  for (auto& [variable, value] : bridge.startup.sign_in_env) value = take(environment, variable);
  return {};
}

void serve_socket(Bridge& bridge, int socket, int shutdown, const std::stop_token& stop) {
  // With no token, only this user's own programs may connect, and no web page through a browser.
  if (bridge.token.empty() &&
      !(io::is_from_this_user(socket) && io::begins_with(socket, "Content-")))
    return;
  if (Connection(bridge, socket, socket).serve(stop)) (void)io::write_all(shutdown, ".");
}

Result<> listen(Bridge& bridge, std::int64_t port) {
  const auto listener = io::listen_on_loopback(static_cast<std::uint16_t>(port));
  BERTH_TRY(listener);
  const auto shutdown = io::make_pipe();
  BERTH_TRY(shutdown);
  BERTH_TRY(io::write_all(STDOUT_FILENO,
                          fmt::format("CLI server listening on port {}\n", listener->port)));
  client::Workers connections;
  while (true) {
    std::array<pollfd, 2> watched{
        {{listener->socket.get(), POLLIN, 0}, {shutdown->read.get(), POLLIN, 0}}};
    if (::poll(watched.data(), watched.size(), -1) > 0 && watched[1].revents != 0) return {};
    auto accepted = io::accept_on_loopback(listener->socket.get());
    if (!accepted) ::poll(nullptr, 0, kAcceptBackoffMillis);
    if (!accepted || !*accepted) continue;
    // Past the limit it is closed at once.
    (void)connections.run(
        [&, socket = std::make_shared<io::Fd>(std::move(*accepted))](const std::stop_token& stop) {
          const io::Fd own = std::move(*socket);
          serve_socket(bridge, own.get(), shutdown->write.get(), stop);
        });
  }
}

Result<> run(const Options& options) {
  auto paths = io::Paths::from_environment();
  BERTH_TRY(paths);
  Bridge bridge{client::Client(std::move(*paths))};
  BERTH_TRY(set_up(bridge, options));
  if (!options.stdio) return listen(bridge, options.port);
  Connection(bridge, STDIN_FILENO, STDOUT_FILENO).serve({});
  return {};
}

}  // namespace
}  // namespace berth::bridges::copilot

int main(int argc, char** argv) try {
  using namespace berth::bridges::copilot;
  std::signal(SIGPIPE, SIG_IGN);
  const auto options = parse(std::span(argv, argc).subspan(1));
  if (!options) {
    fmt::print(stderr, "berth-copilot: {}; see `berth-copilot --help`\n", options.error().message);
    return kUsage;
  }
  const berth::Result<> ran =
      options->text.empty() ? run(*options) : berth::io::write_all(STDOUT_FILENO, options->text);
  if (!ran) fmt::print(stderr, "berth-copilot: {}\n", ran.error().message);
  if (!ran && ran.error().kind == berth::ErrorKind::unsupported) return kUsage;
  return ran ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "berth-copilot: %s\n", error.what());
  return 1;
}
