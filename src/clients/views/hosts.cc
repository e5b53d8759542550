#include "views/hosts.h"

#include <fmt/format.h>

#include "config/config.h"

namespace berth::views {
namespace {

client::Remote remote_from(const std::string& name, const HostEntry& entry) {
  client::Remote remote{name, entry.ssh};
  if (!entry.berth.empty()) remote.berth = entry.berth;
  return remote;
}

}  // namespace

Result<std::vector<Host>> find_hosts(const io::Paths& paths, const std::string& only) {
  std::vector<Host> hosts;
  if (!only.empty()) {
    BERTH_TRY(find_remote(paths, only).map([&](client::Remote remote) {
      hosts.push_back({only, client::Client(paths, std::move(remote))});
    }));
    return hosts;
  }
  const auto config = read_config(paths);
  BERTH_TRY(config);
  hosts.push_back({"", client::Client(paths)});
  for (const auto& [name, entry] : config->hosts)
    hosts.push_back({name, client::Client(paths, remote_from(name, entry))});
  return hosts;
}

Result<client::Remote> find_remote(const io::Paths& paths, const std::string& name) {
  const auto config = read_config(paths);
  BERTH_TRY(config);
  if (const auto entry = config->hosts.find(name); entry != config->hosts.end())
    return remote_from(name, entry->second);
  if (!name.empty() && !name.starts_with('-')) return client::Remote{name, {"ssh", name}};
  return fail(
      ErrorKind::invalid,
      fmt::format("\"{}\" is no host; name one in [hosts], or a destination of ssh's", name));
}

std::string take_host(const io::Paths& paths, std::string& session) {
  const std::size_t colon = session.find(':');
  if (colon == std::string::npos) return "";
  // A session's own name may have a colon.
  std::string name = session.substr(0, colon);
  const auto config = read_config(paths);
  if (!config || !config->hosts.contains(name)) return "";
  session.erase(0, colon + 1);
  return name;
}

}  // namespace berth::views
