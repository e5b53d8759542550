// Reaching another machine's daemon, through ssh and `berth proxy`.
#pragma once

#include <string>
#include <vector>

#include "connection/connection.h"

namespace berth::client {

struct Remote {
  // Runs berth there with `words`. With `on_terminal`, ssh may ask for a password.
  std::vector<std::string> command(const std::vector<std::string>& words, bool on_terminal) const;

  std::string name;
  std::vector<std::string> ssh;  // The command, with its options and its destination.
  std::string berth = "berth";   // As the shell there finds it.
  bool is_patient = false;       // A link that worked once is waited for when it dies.
};

// Starts the line that `berth proxy --greet` prints first.
inline constexpr std::string_view kGreeting = "berth-proxy ";

struct Greeted {
  Connection connection;
  Json place;  // The `env` and `cwd` that a command has there.
};

Result<Greeted> connect_to(const Remote& remote, const Until& until);

// `{env, cwd}` of this process.
Object own_place();

}  // namespace berth::client
