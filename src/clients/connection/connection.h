#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/json.h"
#include "connection/wait.h"
#include "io/fd.h"
#include "rpc/framer.h"
#include "rpc/pending.h"

namespace berth::client {

// JSON-RPC on one socket to the daemon, one call at a time.
class Connection {
 public:
  explicit Connection(io::Fd socket) : socket_(std::move(socket)) {}

  // The result, or the daemon's refusal. Notifications that come first are dropped.
  Result<Json> call(std::string_view method, const Object& params, const Until& until = {});

  // The next message, of whatever shape.
  Result<Json> receive(const Until& until);

  // It has broken, or a call was cut short. Whether that call took effect is unknown.
  bool closed() const { return pending_.closed; }

  int socket() const { return socket_.get(); }

 private:
  Result<> send(std::string_view bytes, const Until& until);
  Result<Json> await_response(const Until& until);
  Failure close(Error why);

  io::Fd socket_;
  rpc::Framer framer_;
  rpc::Pending pending_;
};

}  // namespace berth::client
