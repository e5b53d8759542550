// daemon, proxy, mcp and schema.
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "api/schema.h"
#include "bridges/mcp.h"
#include "cli/app_server_command.h"
#include "cli/context.h"
#include "io/socket.h"

namespace berth::cli {
namespace {

// The proxy holds this much in each direction, and then stops reading.
constexpr std::size_t kRelayBytes = 64 * kKiB;

Exit report_running(Context& context, const io::Paths& paths, View hello) {
  const Json status = Object{{"running", true},
                             {"pid", hello["pid"].json()},
                             {"version", hello["version"].json()},
                             {"state", paths.state}};
  context.report(status, fmt::format("The daemon is running: pid {}, version {}, state in {}\n",
                                     hello["pid"].integer().value_or(0), hello["version"].text(),
                                     one_line(paths.state)));
  if (hello["version"].text() != BERTH_VERSION) {
    context.hint("This berth is version " BERTH_VERSION ". To match it: berth daemon restart");
  }
  return Exit::done;
}

Result<Exit> run_daemon(Context& context) {
  BERTH_TRY(context.paths());
  const io::Paths& paths = *context.paths();
  const std::string action = context.arguments().text("ACTION");
  const Json not_running = Object{{"running", false}};
  if (action == "status") {
    const auto found = client::find_daemon(paths);
    BERTH_TRY(found);
    const std::optional<client::Daemon>& daemon = *found;
    if (daemon) return report_running(context, paths, daemon->hello);
    return context.report(not_running, "The daemon is not running.\n");
  }
  if (action != "start") {
    const auto was_running = client::stop_daemon(paths);
    BERTH_TRY(was_running);
    if (action == "stop") {
      return context.report(not_running, *was_running
                                             ? "The daemon has stopped. Agents keep running.\n"
                                             : "The daemon is not running.\n");
    }
  }
  const auto daemon = client::Dialer(paths).dial();
  BERTH_TRY(daemon);
  return report_running(context, paths, daemon->hello);
}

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

Group daemon_commands() {
  return {
      "The daemon and its API",
      {{.name = "daemon",
        .summary = "Check, start, stop or restart the daemon",
        .details = "Any other command starts it when needed. Stopping it leaves agents running,\n"
                   "and their output waits for its return.",
        .operands = {{"ACTION", "What to do", Arity::one, {"status", "start", "stop", "restart"}}},
        .examples = {{"berth daemon status", "Starts nothing"},
                     {"berth daemon restart", "After an upgrade; running turns go on"}},
        .run = run_daemon},
       {.name = "proxy",
        .summary = "Serve the JSON-RPC API on stdin and stdout",
        .details = "At the end of stdin it prints the replies that are still owed, and exits.",
        .options = {{"--greet", "", "First print this environment and folder, as --host needs"}},
        .examples = {{R"(echo '{"jsonrpc":"2.0","id":1,"method":"hello"}' | berth proxy)",
                      "One call"}},
        .run = run_proxy},
       doctor_command(),
       web_command(),
       acp_command(),
       app_server_command(),
       {.name = "mcp",
        .summary = "Serve a session's host tools over MCP",
        .details = "berth starts this itself, for an agent that has no other way to get them.",
        .operands = {session_operand()},
        .examples = {{"berth mcp 3", "On stdin and stdout"}},
        .run = run_mcp},
       {.name = "schema",
        .summary = "Print the API's JSON Schema",
        .examples = {{"berth schema > berth.schema.json", "Needs no daemon"}},
        .run = run_schema}}};
}

}  // namespace berth::cli
