#include <berth/client.h>

#include "io/system.h"
#include "sdk/binding.h"

namespace berth::sdk {

using detail::AskHandlers;
using detail::Binding;
using detail::Patience;

namespace {

Result<Object> params_of(const Json& params) {
  if (!params.is_null() && params.type() != Json::Type::object) {
    return Error{ErrorKind::invalid, "params must be an object; use Json::object or Json::parse"};
  }
  return View(detail::JsonAccess::unwrap(params)).object();
}

}  // namespace

Client::Client(ClientOptions options) : link_(std::make_shared<detail::Link>(std::move(options))) {}

Result<Session> Client::create(CreateOptions options, const Wait& wait) const {
  const Patience patience(wait);
  const std::string owner = io::random_uuid();
  Object params = detail::create_params(options);
  if (!options.tools.empty()) params["client"] = owner;
  const auto created = link_->change("session/create", std::move(params), patience);
  SDK_TRY(created);
  const auto binding = std::make_shared<Binding>(
      link_, (*created)["id"].text(), owner,
      AskHandlers{std::move(options.on_approval), std::move(options.on_question)},
      detail::handlers_of(options.tools));
  return binding->attach(0, {}, patience);
}

Result<Session> Client::resume(std::string_view session, ResumeOptions options,
                               const Wait& wait) const {
  const Patience patience(wait);
  const auto found = link_->call("session/get", {{"session", session}}, patience);
  SDK_TRY(found);
  const SessionInfo info = detail::read_session(*found);
  if (info.status == Status::closed) {
    SDK_TRY(link_->change("session/restore", {{"session", info.id}}, patience));
  }
  const auto open = link_->call("ask/list", {{"session", info.id}}, patience);
  SDK_TRY(open);
  // The tools come before any answer: an open ask may be the approval of one of them.
  const std::string owner = io::random_uuid();
  detail::ToolHandlers tools;
  if (options.tools) {
    const Object params{
        {"session", info.id}, {"tools", detail::tools_param(*options.tools)}, {"client", owner}};
    SDK_TRY(link_->change("tool/set", params, patience));
    tools = detail::handlers_of(*options.tools);
  }
  const auto binding = std::make_shared<Binding>(
      link_, info.id, owner,
      AskHandlers{std::move(options.on_approval), std::move(options.on_question)},
      std::move(tools));
  return binding->attach((*open)["seq"].integer().value_or(0), (*open)["asks"].items(), patience);
}

Result<std::vector<SessionInfo>> Client::list(const ListOptions& options, const Wait& wait) const {
  const auto listing = link_->call("session/list", {{"all", options.closed}}, Patience(wait));
  SDK_TRY(listing);
  std::vector<SessionInfo> sessions;
  for (const Json& session : (*listing)["sessions"].items()) {
    sessions.push_back(detail::read_session(session));
  }
  return sessions;
}

Result<Json> Client::call(std::string_view method, const Json& params, const Wait& wait) const {
  const auto object = params_of(params);
  SDK_TRY(object);
  return link_->call(method, *object, Patience(wait));
}

Result<Json> Client::change(std::string_view method, const Json& params, const Wait& wait) const {
  auto object = params_of(params);
  SDK_TRY(object);
  return link_->change(method, std::move(*object), Patience(wait));
}

}  // namespace berth::sdk
