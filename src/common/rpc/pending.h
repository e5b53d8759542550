// The requests that we have sent to one peer and that have not settled.
//
// Each settles exactly once, and leaves the table as it does: by its response, by its deadline, or
// by the peer's end. The table is plain data, so an adapter can store it and a later daemon can
// settle what an earlier one sent.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/codec.h"
#include "base/time.h"

namespace berth::rpc {

inline constexpr std::size_t kMaxPendingRequests = 4096;

struct Request {
  std::string method;
  std::string about;               // The sender's own note, such as a message's id.
  std::optional<Millis> deadline;  // On a clock of the sender's choice.
};
BOOST_DESCRIBE_STRUCT(Request, (), (method, about, deadline))

struct Pending {
  // Returns the frame to send, which has a string id. Fails if the peer is closed or the table
  // full.
  Result<Object> send(Request request, Json params);

  // Like `send`, for a protocol with frames of its own. Returns the id.
  Result<std::string> add(Request request);

  // The request that a response answers. Nothing for a duplicate, late or unknown response.
  std::optional<Request> settle(View response) { return settle(response["id"].text()); }
  std::optional<Request> settle(std::string_view id);

  // The requests whose deadline has come.
  std::vector<Request> expire(Millis now);

  // The peer is gone: all requests that were open.
  std::vector<Request> close();

  std::map<std::string, Request> open;
  std::uint64_t sent = 0;
  bool closed = false;
};
BOOST_DESCRIBE_STRUCT(Pending, (), (open, sent, closed))

}  // namespace berth::rpc
