// `berth app-server`: sessions as the threads and turns of Codex's app-server protocol.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/json.h"
#include "io/fd.h"
#include "io/paths.h"

namespace berth::bridges::app_server {

enum class Dialect : std::uint8_t { codex, generic };

struct Settings {
  io::Paths paths;
  Object whereabouts;  // The API's `agent`, `cwd`, `env` and `account?`, for new sessions.
  Dialect dialect = Dialect::codex;
  std::optional<double> ask_timeout_seconds;
};

// Both return once the descriptor `stop` is readable. The process must ignore SIGPIPE.
void serve_stdio(const Settings& settings, int stop);
Result<> serve_socket(const Settings& settings, int listener, int stop);

// An owner-only socket. It replaces only one that nobody listens on.
Result<io::Fd> listen(const std::string& path);

}  // namespace berth::bridges::app_server
