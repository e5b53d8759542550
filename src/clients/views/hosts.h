// The machines whose sessions a command sees.
#pragma once

#include <string>
#include <vector>

#include "connection/client.h"

namespace berth::views {

struct Host {
  // What to type for one of its sessions, as in "3" or "box:3".
  std::string prefix() const { return name.empty() ? "" : name + ":"; }

  std::string name;  // Empty for this machine.
  client::Client client;
};

// This machine first, then those in the config; or with `only`, just that one. None is contacted
// yet. A call to another machine fails when its link is dead, and the next call tries again. So
// does a follower's `next`, from its cursor.
Result<std::vector<Host>> find_hosts(const io::Paths& paths, const std::string& only);

// The way to a host in the config, or to any destination of ssh's.
Result<client::Remote> find_remote(const io::Paths& paths, const std::string& name);

// Takes "H:" off the front of a session, if H is in the config, and returns H.
std::string take_host(const io::Paths& paths, std::string& session);

}  // namespace berth::views
