#include "calls/dispatcher.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/text.h"
#include "calls/params.h"
#include "calls/party.h"
#include "rpc/message.h"

namespace berth::daemon {
namespace {

constexpr std::size_t kMaxOpIdBytes = 256;

Json take(Object& params, std::string_view key) {
  Json* member = params.if_contains(key);
  Json value = member != nullptr ? std::move(*member) : Json();
  params.erase(key);
  return value;
}

// The environment is left out, since a retry from another shell is still the same call.
std::string hash_of(const Request& request) {
  Object params = request.params;
  params.erase("env");
  if (Json* session = params.if_contains("session"); session != nullptr && session->is_number()) {
    *session = print_json(*session);
  }
  return fingerprint(request.method + print_canonical_json(Json(std::move(params))));
}

// Moves `session` and `ifGeneration` from the parameters to the call.
Result<> take_session(Call& call, Object& params, api::Kind kind, api::Scope scope) {
  if (scope == api::Scope::none) return {};
  const Json session = take(params, "session");
  if (kind == api::Kind::change) {
    const Json generation = take(params, "ifGeneration");
    call.if_generation = View(generation).integer();
    if (!generation.is_null() && !call.if_generation) {
      return fail(ErrorKind::invalid, "ifGeneration must be a whole number");
    }
  }
  if (scope == api::Scope::one_or_all && session.is_null()) return {};
  return call.sessions.find(session).map([&](Hosted* hosted) { call.hosted = hosted; });
}

// The reply of a read, as JSON text. It is empty if the reply comes later.
template <class Params>
Result<std::string> run(Call& call, Object params) {
  const Result<> found = take_session(call, params, Params::kMethod.kind, Params::kMethod.scope);
  // Any client can greet any daemon, whatever it has to say of itself.
  if (std::same_as<Params, api::Hello>) params.clear();
  // A parameter that is not known is refused, so that none is silently ignored.
  auto given = decode<Params>(Json(std::move(params)), UnknownKeys::refuse);
  BERTH_TRY(given);
  if constexpr (requires { check(*given); }) BERTH_TRY(check(*given));
  BERTH_TRY(found);
  if constexpr (std::derived_from<Params, api::Setup>) {
    given->traits.merge(io::traits_of(call.client->pid()));
  } else if constexpr (std::derived_from<Params, api::Renewal>) {
    BERTH_TRY(check_renewal(*given));
    if (given->env) given->traits.merge(io::traits_of(call.client->pid()));
  }
  if constexpr (requires { check_party(call, Party{}, *given); }) {
    call.agent = agent_behind(call);
    if (call.agent) BERTH_TRY(check_party(call, *call.agent, *given));
  }
  auto reply = handle(call, std::move(*given));
  BERTH_TRY(reply);
  if constexpr (Params::kMethod.kind != api::Kind::read) {
    return "";
  } else if constexpr (std::same_as<decltype(reply), Result<Printed>>) {
    return std::move(reply->json).value_or("");
  } else {
    return print_json(encode<api::ReplyTo<Params>>(*reply));
  }
}

struct Route {
  api::Kind kind;
  bool is_urgent;
  Result<std::string> (*run)(Call& call, Object params);
};

const Route* route_to(const std::string& method) {
  static const auto kRoutes = [] {
    std::map<std::string_view, Route> routes;
    boost::mp11::mp_for_each<api::Methods>([&]<class Params>(const Params&) {
      routes[Params::kMethod.name] = {Params::kMethod.kind, api::kIsUrgent<Params>, run<Params>};
    });
    return routes;
  }();
  const auto route = kRoutes.find(method);
  return route != kRoutes.end() ? &route->second : nullptr;
}

// An exception is a bug of ours, which costs that one call.
Result<std::string> run_guarded(Call call, Request& request) {
  try {
    return route_to(request.method)->run(call, std::move(request.params));
  } catch (const std::exception& exception) {
    const std::string message = request.method + " failed inside the daemon: " + exception.what();
    call.context.log(message);
    return fail(ErrorKind::internal, message);
  }
}

}  // namespace

bool is_answered_at_once(const std::string& method) {
  const Route* route = route_to(method);
  return route == nullptr || route->kind == api::Kind::read;
}

bool is_urgent(const std::string& method) {
  const Route* route = route_to(method);
  return route != nullptr && route->is_urgent;
}

void dispatch_read(Services& services, std::int64_t id, Client& client, Request request) {
  if (route_to(request.method) == nullptr) {
    client.reply(request.id,
                 fail(ErrorKind::unsupported, fmt::format("there is no method {}; hello lists them",
                                                          headline(request.method, kKiB))),
                 rpc::kMethodNotFound);
    return;
  }
  // A client that retries every call under a key need not know which ones change something.
  request.params.erase("opId");
  Call call{services, &client};
  call.caller = {id, request.id};
  const Result<std::string> reply = run_guarded(call, request);
  if (!reply || !reply->empty()) client.reply(request.id, reply);
}

void dispatch_change(Services& services, std::int64_t id, Client& client, Request request) {
  if (!route_to(request.method)->is_urgent) {
    if (const Result<> room = client.check_load(); !room)
      return client.reply(request.id, fail(room.error()));
  }
  const Json given = take(request.params, "opId");
  const std::string_view op_id = View(given).text();
  const bool is_valid = given.is_null() || (!op_id.empty() && op_id.size() <= kMaxOpIdBytes);
  const bool is_keyed = is_valid && !given.is_null();
  const Caller caller{id, request.id};
  Receipts& receipts = services.receipts;
  const auto op = route_to(request.method)->kind == api::Kind::slow_read
                      ? receipts.begin_slow_read(caller)
                      : receipts.begin(is_keyed ? std::string(op_id) : "",
                                       is_keyed ? hash_of(request) : "", caller);
  if (!op) return;
  const Result<std::string> started =
      is_valid ? run_guarded({services, &client, *op}, request)
               : fail(ErrorKind::invalid,
                      fmt::format("opId must be a string of 1 to {} bytes", kMaxOpIdBytes));
  if (!started) receipts.answer(*op, fail(started.error()));
}

}  // namespace berth::daemon
