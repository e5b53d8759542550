// app-server, and the part of open that uses it.
#include "cli/app_server_command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>

#include "app_server/server.h"
#include "base/text.h"
#include "cli/foreground.h"
#include "cli/session_commands.h"
#include "io/file.h"
#include "io/socket.h"

namespace berth::cli {
namespace {

namespace app_server = bridges::app_server;

constexpr std::string_view kStdio = "stdio://";
constexpr std::string_view kUnix = "unix://";

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a signal handler's only way.
std::atomic<int> stop_writer = -1;

// Gives a descriptor that is readable once the process is told to end. A second signal ends it.
Result<io::Fd> stop_on_signals() {
  auto pipe = io::make_pipe();
  BERTH_TRY(pipe);
  static const io::Fd kWriter = std::move(pipe->write);
  stop_writer = kWriter.get();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    static_cast<void>(std::signal(signal, [](int caught) {
      static_cast<void>(std::signal(caught, SIG_DFL));
      [[maybe_unused]] const auto written = ::write(stop_writer, "", 1);
    }));
  }
  return std::move(pipe->read);
}

Result<Exit> run_app_server(Context& context) {
  const Arguments& arguments = context.arguments();
  BERTH_TRY(context.paths());
  if (!arguments.has("--agent")) return usage_error("give --agent; `berth agents` lists them");
  const std::string address =
      arguments.has("--listen") ? arguments.text("--listen") : std::string(kStdio);
  if (address != kStdio && (!address.starts_with(kUnix) || address == kUnix)) {
    return usage_error("--listen must be stdio:// or unix://PATH");
  }
  app_server::Settings settings{*context.paths(), whereabouts(arguments)};
  settings.whereabouts["agent"] = arguments.text("--agent");
  if (arguments.text("--dialect") == "generic") settings.dialect = app_server::Dialect::generic;
  if (arguments.has("--ask-timeout")) {
    settings.ask_timeout_seconds = arguments.seconds("--ask-timeout");
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const auto stop = stop_on_signals();
  BERTH_TRY(stop);
  if (address == kStdio) {
    app_server::serve_stdio(settings, stop->get());
    return Exit::done;
  }
  const std::string path = folder_for(address.substr(kUnix.size()));
  const auto listener = app_server::listen(path);
  BERTH_TRY(listener);
  context.console().tell(fmt::format("Listening on {}{}\n", kUnix, one_line(path)));
  const Result<> served = app_server::serve_socket(settings, listener->get(), stop->get());
  io::remove_file(path);
  BERTH_TRY(served);
  return Exit::done;
}

// Each is named by its process's id. One whose terminal was closed leaves its socket behind.
Result<io::Fd> listen_for_ui(const std::string& folder, const std::string& path) {
  BERTH_TRY(io::make_folder(folder));
  for (const std::string& name : io::list_folder(folder)) {
    const auto pid = static_cast<pid_t>(to_integer(name).value_or(0));
    if (::kill(pid, 0) != 0) io::remove_file(fmt::format("{}/{}", folder, name));
  }
  return io::listen_at(path);
}

}  // namespace

Result<bool> open_through_bridge(Context& context, View session) {
  const std::string folder = context.paths()->state + "/open";
  const std::string path = fmt::format("{}/{}", folder, ::getpid());
  const auto reply = context.call("session/command", {{"session", session["id"].text()},
                                                      {"remote", std::string(kUnix) + path}});
  // A daemon from before `remote` finds it invalid.
  if (!reply &&
      (reply.error().kind == ErrorKind::unsupported || reply.error().kind == ErrorKind::invalid)) {
    return false;
  }
  BERTH_TRY(reply);
  const Arguments& arguments = context.arguments();
  if (arguments.has("--if-generation") &&
      arguments.count("--if-generation") != session["generation"].integer()) {
    return fail(ErrorKind::stale, "the session has another generation; `berth show` gives it");
  }
  const View command = View(*reply)["command"];
  app_server::Settings settings{*context.paths(),
                                {{"agent", session["agent"].text()},
                                 {"cwd", session["cwd"].text()},
                                 {"env", command["env"].json()}}};
  put(settings.whereabouts, "account", session["account"]);
  auto stop = io::make_pipe();
  BERTH_TRY(stop);
  const auto listener = listen_for_ui(folder, path);
  BERTH_TRY(listener);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  auto served = std::async(std::launch::async, app_server::serve_socket, settings, listener->get(),
                           stop->read.get());
  const Result<> ran = Foreground().run(command);
  io::remove_file(path);
  BERTH_TRY(io::write_all(stop->write.get(), "."));
  BERTH_TRY(served.get());
  BERTH_TRY(ran);
  return true;
}

Command app_server_command() {
  return {
      .name = "app-server",
      .summary = "Serve sessions as the threads of Codex's app-server protocol",
      .details =
          "Codex's terminal UI and other app-server clients can then use any agent.\n"
          "A turn goes on when its client leaves.",
      .options = {{"--agent", "AGENT", "The agent of new threads (required)"},
                  {"--listen", "ADDRESS", "stdio:// (the default) or unix://PATH"},
                  {"--dialect",
                   "DIALECT",
                   "The form of approvals (default: codex)",
                   ValueKind::text,
                   {"codex", "generic"}},
                  {"--ask-timeout", "SECONDS", "Deny an ask that waits this long",
                   ValueKind::seconds}},
      .examples = {{"berth app-server --agent claude --listen unix://app.sock",
                    "Then: codex --remote unix://app.sock"},
                   {"berth app-server --agent builtin --dialect generic", "On stdin and stdout"}},
      .run = run_app_server};
}

}  // namespace berth::cli
