#include "rpc/pending.h"

#include <fmt/format.h>

#include "rpc/message.h"

namespace berth::rpc {
namespace {

template <class Predicate>
std::vector<Request> take_if(std::map<std::string, Request>& open, Predicate matches) {
  std::vector<Request> taken;
  std::erase_if(open, [&](const auto& entry) {
    if (!matches(entry.second)) return false;
    taken.push_back(entry.second);
    return true;
  });
  return taken;
}

}  // namespace

Result<Object> Pending::send(Request request, Json params) {
  const std::string method = request.method;
  const auto id = add(std::move(request));
  BERTH_TRY(id);
  return rpc::request(encode(*id), method, std::move(params));
}

Result<std::string> Pending::add(Request request) {
  if (closed) {
    return fail(ErrorKind::internal,
                fmt::format("cannot send {}: the connection is closed", request.method));
  }
  if (open.size() >= kMaxPendingRequests) {
    return fail(ErrorKind::busy, fmt::format("cannot send {}: {} requests are still unanswered",
                                             request.method, open.size()));
  }
  std::string id = fmt::format("b{}", ++sent);
  open.emplace(id, std::move(request));
  return id;
}

std::optional<Request> Pending::settle(std::string_view id) {
  auto node = open.extract(std::string(id));
  if (node.empty()) return std::nullopt;
  return std::move(node.mapped());
}

std::vector<Request> Pending::expire(Millis now) {
  return take_if(open, [now](const Request& r) { return r.deadline && *r.deadline <= now; });
}

std::vector<Request> Pending::close() {
  closed = true;
  return take_if(open, [](const Request&) { return true; });
}

}  // namespace berth::rpc
