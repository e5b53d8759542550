// What systemd does to a user's processes at logout.
#pragma once

#include <string>
#include <vector>

namespace berth::client {

struct Login {
  bool has_logind = false;
  bool kills_processes = false;  // Those of a login, when it ends.
  bool lingers = false;          // The user's manager outlasts the last login.
};

Login look_at_login();

// The command that runs the daemon in a scope of the user's manager. It is empty where there is no
// such manager, or where the daemon would outlast a logout only outside it.
std::vector<std::string> scope_command();

}  // namespace berth::client
