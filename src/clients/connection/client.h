// The one client of the daemon: it blocks, and a restart of the daemon is invisible through it.
//
// Every call in flight and every follower has a connection to itself. So none waits for another,
// and there is no queue of events here: those that nobody has read wait in the journal.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "api/methods.h"
#include "connection/dialer.h"

namespace berth::client {

class Follower;
using OnEvent = std::function<void(const api::Event& event)>;

// Any thread may use it, and its copies share their connections. A call that is cut short may
// have taken effect.
class Client {
 public:
  // The first call connects, and starts the daemon if needed.
  explicit Client(io::Paths paths, std::optional<Remote> remote = {});

  // For a method that changes nothing. It is sent again if the connection breaks.
  Result<Json> call(std::string_view method, const Object& params = {},
                    const Until& until = {}) const;

  // For a method that changes something. Every try has the same `opId`, the caller's or a new one,
  // so there is one effect.
  Result<Json> change(std::string_view method, Object params, const Until& until = {}) const;

  // Either of those, by the method's type. An empty `session` names none.
  template <class Params>
  Result<api::ReplyTo<Params>> request(std::string_view session, const Params& params,
                                       const Until& until = {}) const {
    Object object = encode_object(params);
    put(object, "session", session);
    const Result<Json> reply = Params::kMethod.kind == api::Kind::change
                                   ? change(Params::kMethod.name, std::move(object), until)
                                   : call(Params::kMethod.name, object, until);
    BERTH_TRY(reply);
    return decode_leniently<api::ReplyTo<Params>>(*reply);
  }

  // Gives a session's stored events in `range`, for as long as `on_event` says to go on.
  Result<> read(const std::string& session, api::ReadEvents range,
                const std::function<bool(api::Event& event)>& on_event,
                const Until& until = {}) const;

  // Gives all of a session's events up to and including seq `through`.
  Result<> replay(const std::string& session, std::int64_t through, const OnEvent& on_event,
                  const Until& until = {}) const;

  // The events of one session or, with an empty id, of all.
  Follower follow(std::string session, api::Subscribe filter) const;

  // The `env` and `cwd` that a command has on the daemon's machine.
  Result<Object> place(const Until& until = {}) const;

 private:
  friend class Follower;
  struct Shared;

  // It opens and replaces `connection` as needed.
  Result<Json> call_on(std::optional<Connection>& connection, std::string_view method,
                       const Object& params, const Until& until) const;

  std::shared_ptr<Shared> shared_;
};

// Gives each event once and in order, across reconnects. It is for one thread at a time.
class Follower {
 public:
  // Subscribes now, and not at the first `next`. That matters where the filter has no `after`.
  Result<> open(const Until& until = {});
  // After a failure it can be called again.
  Result<api::Event> next(const Until& until = {});
  // Returns once the daemon knows. Destroying it unsubscribes too, by hanging up.
  void close();

  // Follows on a thread of its own, which the callbacks must not destroy. No event comes after
  // `on_failure`.
  std::jthread watch(OnEvent on_event, std::function<void(const Error& error)> on_failure) &&;

 private:
  friend class Client;
  Follower(Client client, std::string session, api::Subscribe filter)
      : client_(std::move(client)), session_(std::move(session)), filter_(std::move(filter)) {}

  Client client_;
  std::string session_;
  api::Subscribe filter_;  // Its `after` is the seq of the last event given.
  std::optional<Connection> connection_;
  std::int64_t subscription_ = 0;
  Millis opened_at_ = 0;
};

}  // namespace berth::client
