// proxy, mcp and schema.
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "api/schema.h"
#include "bridges/mcp.h"
#include "cli/context.h"
#include "io/socket.h"

namespace berth::cli {
namespace {

// The proxy holds this much in each direction, and then stops reading.
constexpr std::size_t kRelayBytes = 64 * kKiB;

// Copies stdin to the socket and the socket to stdout, until the daemon closes the connection.
Result<> relay(int socket) {
  std::string upward;
  bool has_input = true;
  while (true) {
    const short socket_events = upward.empty() ? POLLIN : POLLIN | POLLOUT;
    std::array<pollfd, 2> polls{
        {{has_input && upward.empty() ? STDIN_FILENO : -1, POLLIN, 0}, {socket, socket_events, 0}}};
    if (::poll(polls.data(), polls.size(), -1) < 0 && errno != EINTR) {
      return io::errno_failure("wait for input");
    }
    if (polls[0].revents != 0 && !io::read_some(STDIN_FILENO, upward, kRelayBytes)) {
      has_input = false;
      // The daemon then sends the replies that it still owes, and closes.
      ::shutdown(socket, SHUT_WR);
    }
    // If the daemon has gone, the read below says so.
    if (!upward.empty()) upward.erase(0, io::send_some(socket, upward).value_or(0));
    std::string downward;
    if (!io::read_some(socket, downward, kRelayBytes)) break;
    BERTH_TRY(io::write_all(STDOUT_FILENO, downward));
  }
  if (!has_input) return {};
  return fail(ErrorKind::internal,
              "the daemon closed the connection; connect again, and retry with the same opId");
}

Result<Exit> run_proxy(Context& context) {
  BERTH_TRY(context.paths());
  const auto daemon = client::Dialer(*context.paths()).dial();
  BERTH_TRY(daemon);
  if (context.arguments().has("--greet")) {
    BERTH_TRY(io::write_all(
        STDOUT_FILENO, fmt::format("{}{}\n", client::kGreeting, print_json(client::own_place()))));
  }
  BERTH_TRY(relay(daemon->connection.socket()));
  return Exit::done;
}

Result<Exit> run_mcp(Context& context) {
  BERTH_TRY(context.paths());
  BERTH_TRY(bridges::serve_mcp(*context.paths(), context.arguments().text(session_operand().name)));
  return Exit::done;
}

Result<Exit> run_schema(Context& context) {
  context.console().print(print_pretty_json(api::schema()) + "\n");
  return Exit::done;
}

}  // namespace

Command proxy_command() {
  return {.name = "proxy",
          .summary = "Serve the JSON-RPC API on stdin and stdout",
          .details = "At the end of stdin it prints the replies that are still owed, and exits.",
          .options = {{"--greet", "", "First print this environment and folder, as --host needs"}},
          .examples = {{R"(echo '{"jsonrpc":"2.0","id":1,"method":"hello"}' | berth proxy)",
                        "One call"}},
          .run = run_proxy};
}

Command mcp_command() {
  return {.name = "mcp",
          .summary = "Serve a session's host tools over MCP",
          .details = "berth starts this itself, for an agent that has no other way to get them.",
          .operands = {session_operand()},
          .examples = {{"berth mcp 3", "On stdin and stdout"}},
          .run = run_mcp};
}

Command schema_command() {
  return {.name = "schema",
          .summary = "Print the API's JSON Schema",
          .examples = {{"berth schema > berth.schema.json", "Needs no daemon"}},
          .run = run_schema};
}

}  // namespace berth::cli
