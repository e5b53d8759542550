// Follows one session with its events, or else all of a host's sessions. After a failure it goes on
// from where it was.
#pragma once

#include <set>

#include "tui/screen.h"
#include "views/hosts.h"

namespace berth::tui {

// What a host has to say since its last news.
struct News {
  std::optional<api::EntryPage> newest;  // It comes once, before any event.
  std::vector<api::Event> events;
  std::vector<Snapshot> sessions;
  std::vector<std::string> removed;
  std::string problem;
};

class Feed {
 public:
  Feed(std::size_t index, const views::Host& host, std::string session)
      : index_(index), prefix_(host.prefix()), client_(host.client), session_(std::move(session)) {}

  void run(const std::stop_token& stop, const std::function<void(News)>& tell);

 private:
  Result<> start_with_all(const client::Until& until);
  Result<> start_with_one(const client::Until& until);
  Result<> gather(client::Follower& follower, client::Until until);
  Result<> refresh(const client::Until& until);
  Result<> add(const Json& session, const client::Until& until);

  std::size_t index_;
  std::string prefix_;
  client::Client client_;
  std::string session_;
  std::optional<client::Follower> follower_;
  std::set<std::string> changed_;  // The sessions to read again.
  News news_;
};

}  // namespace berth::tui
