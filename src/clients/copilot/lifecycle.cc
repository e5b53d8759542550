// The methods that make, find, attach and remove sessions.
#include <fmt/format.h>

#include <algorithm>

#include "base/ids.h"
#include "base/text.h"
#include "copilot/connection.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::bridges::copilot {
namespace {

constexpr std::size_t kMaxIdBytes = 1024;

// berth's defaults for Copilot suit a person, and these are a program's.
Object native_options(Object options) {
  for (const char* key : {"enableConfigDiscovery", "requestExitPlanMode"})
    options.emplace(key, false);
  return options;
}

}  // namespace

std::shared_ptr<Attachment> Connection::attached(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = attachments_.find(id);
  return found != attachments_.end() ? found->second : nullptr;
}

void Connection::keep(const std::string& id, std::shared_ptr<Attachment> attachment) {
  const std::scoped_lock lock(mutex_);
  // The old one ends with the parameter, once the lock is free.
  attachments_[id].swap(attachment);
  if (!attachments_[id]) attachments_.erase(id);
}

void Connection::announce(std::string_view type, View session) {
  peer_.notify(
      "session.lifecycle",
      Object{{"type", type}, {"sessionId", id_of(session)}, {"metadata", metadata_of(session)}});
}

Result<std::vector<Json>> Connection::find(std::string_view id, Stop stop) {
  const auto listed = bridge_.link.call("session/list", {{"all", true}}, stop);
  BERTH_TRY(listed);
  std::vector<Json> found;
  for (const View session : View(*listed)["sessions"].items()) {
    if (id.empty() ? session["agent"].text() == bridge_.agent.name : id_of(session) == id)
      found.push_back(session.json());
  }
  std::ranges::sort(found, std::greater(),
                    [](View session) { return session["number"].integer(); });
  return found;
}

Result<Json> Connection::create(View params, Stop stop) {
  const std::string id =
      params["sessionId"].text().empty() ? io::random_uuid() : params["sessionId"].string();
  if (id.size() > kMaxIdBytes)
    return fail(ErrorKind::invalid, fmt::format("sessionId is at most {} bytes", kMaxIdBytes));
  auto opening = opening_from(params, bridge_.agent);
  BERTH_TRY(opening);
  const auto earlier = find(id, stop);
  BERTH_TRY(earlier);
  // Copilot starts an id afresh. berth keeps the earlier session too.
  const std::string own_id =
      earlier->empty() && is_uuid(id) && id == to_lower(id) ? id : io::random_uuid();
  const Object options = View(opening->setup["options"]).object();
  if (bridge_.agent.is_copilot) opening->setup["options"] = native_options(options);
  Object create{{"agent", bridge_.agent.name},      {"id", own_id},
                {"metadata", metadata_for(id)},     {"env", encode(bridge_.environment)},
                {"tools", opening->tools},          {"client", bridge_.client},
                {"relay", bridge_.agent.is_copilot}};
  merge(create, opening->settings);
  merge(create, opening->setup);
  create["cwd"] = io::absolute_path(View(create["cwd"]).string());

  // The agent may need the client's answer to a request before it is ready.
  auto created = std::async(std::launch::async,
                            [&] { return bridge_.link.change("session/create", create, stop); });
  const auto session =
      await_session(bridge_.link, own_id, created, [](View) { return true; }, stop);
  if (!session) return created.get().and_then([&](const Json&) { return session; });
  const auto attachment = std::make_shared<Attachment>(bridge_, peer_, *session, opening->wishes);
  std::unique_lock lock(attachment->company().mutex);
  attachment->company().tools[attachment.get()] = opening->tools;
  attachment->company().options = options;
  lock.unlock();
  BERTH_TRY(attachment->follow(0, stop));
  keep(id, attachment);
  const Result<Json> ready = created.get();
  if (!ready) keep(id, nullptr);
  BERTH_TRY(ready);
  BERTH_TRY(attachment->catch_up(stop));
  announce("session.created", *ready);
  return Object{{"sessionId", id}};
}

Result<Json> Connection::resume(View params, Stop stop) {
  const std::string id = params["sessionId"].string();
  const auto found = find(id, stop);
  BERTH_TRY(found);
  if (id.empty() || found->empty()) return no_session(id);
  const auto current =
      bridge_.link.call("session/get", {{"session", found->front().at("id")}}, stop);
  BERTH_TRY(current);
  const View session = *current;
  const bool is_own_agent = session["agent"].text() == bridge_.agent.name;
  auto opening = opening_from(params, {session["agent"].string(), session["relay"].is_true(),
                                       is_own_agent && bridge_.agent.takes_provider});
  BERTH_TRY(opening);
  keep(id, nullptr);
  const auto attachment = std::make_shared<Attachment>(bridge_, peer_, session, opening->wishes);
  keep(id, attachment);
  const auto count = attachment->follow(session["seq"].integer().value_or(0), stop);
  const Result<> reopened = count.and_then(
      [&](std::int64_t) { return reopen(*attachment, session, std::move(*opening), stop); });
  if (!reopened) keep(id, nullptr);
  BERTH_TRY(reopened);
  if (!params["disableResume"].is_true()) {
    attachment->tell("session.resume", {{"resumeTime", date_of(io::now().wall)},
                                        {"eventCount", *count},
                                        {"sessionWasActive", static_cast<bool>(session["turn"])}});
  }
  return Object{{"sessionId", id}};
}

// What a resume leaves out stays as it was.
Result<> Connection::reopen(Attachment& attachment, View session, Opening opening, Stop stop) {
  const Json settings(opening.settings);
  const View wanted = settings;
  if ((wanted["cwd"] && !io::is_same_file(wanted["cwd"].string(), session["cwd"].string())) ||
      (wanted["effort"] && wanted["effort"].text() != session["effort"].text())) {
    return fail(ErrorKind::unsupported,
                "a session keeps its workingDirectory and reasoningEffort; leave them out, or "
                "create another");
  }
  if (attachment.is_native() && opening.setup.contains("options")) {
    const std::scoped_lock lock(attachment.company().mutex);
    Object& options = attachment.company().options;
    for (const auto& option : opening.setup["options"].as_object())
      options[option.key()] = option.value();
    opening.setup["options"] = native_options(options);
  }
  if (!opening.setup.empty()) BERTH_TRY(attachment.change("session/setup", opening.setup, stop));
  BERTH_TRY(attachment.change("session/restore", {}, stop));
  if (wanted["model"])
    BERTH_TRY(attachment.change("session/update", {{"model", wanted["model"].text()}}, stop));
  if (!opening.tools.empty()) return attachment.set_tools(std::move(opening.tools), stop);
  // The tools of a program that has gone go too, where the agent allows that.
  const auto tools = attachment.call("tool/list", {}, stop);
  BERTH_TRY(tools);
  const View owned = *tools;
  if (!owned["present"].is_true() || owned["client"].text() == bridge_.client)
    (void)attachment.set_tools({}, stop);
  return {};
}

Result<Json> Connection::detach(View params, Stop stop) {
  const std::string id = params["sessionId"].string();
  if (const auto attachment = attached(id)) {
    std::unique_lock lock(attachment->company().mutex);
    // The last client's tools stay for its return, which spares the agent a change.
    const bool leaves_tools = attachment->company().members.size() > 1 &&
                              !attachment->company().tools[attachment.get()].empty();
    lock.unlock();
    if (leaves_tools) (void)attachment->set_tools({}, stop);
    keep(id, nullptr);
  }
  return Object{{"success", true}};
}

Result<Json> Connection::remove(View params, Stop stop) {
  const std::string id = params["sessionId"].string();
  const auto found = find(id, stop);
  BERTH_TRY(found);
  if (id.empty() || found->empty())
    return Object{{"success", false}, {"error", no_session(id).value().message}};
  keep(id, nullptr);
  for (const Json& session : *found)
    BERTH_TRY(bridge_.link.change("session/delete", {{"session", session.at("id")}}, stop));
  announce("session.deleted", found->front());
  return Object{{"success", true}};
}

Result<Json> Connection::list(View params, Stop stop) {
  BERTH_TRY(refuse_others(params["filter"], {"cwd"}));
  auto found = find("", stop);
  BERTH_TRY(found);
  std::set<std::string> ids;
  const View cwd = params["filter"]["cwd"];
  std::erase_if(*found, [&](View session) {
    return !ids.insert(id_of(session)).second || (cwd && cwd.text() != session["cwd"].text());
  });
  std::ranges::sort(*found, std::greater(),
                    [](View session) { return session["changed"].integer(); });
  Array sessions;
  for (const View session : *found) sessions.emplace_back(metadata_of(session));
  return Object{{"sessions", std::move(sessions)}};
}

Result<Json> Connection::describe(View params, Stop stop) {
  const auto found = find(params["sessionId"].text(), stop);
  BERTH_TRY(found);
  if (params["sessionId"].text().empty() || found->empty()) return Object{};
  return Object{{"session", metadata_of(found->front())}};
}

Result<Json> Connection::last_id(View params, Stop stop) {
  const auto listed = list(params, stop);
  BERTH_TRY(listed);
  Object result;
  put(result, "sessionId", View(*listed)["sessions"].at(0)["sessionId"]);
  return result;
}

}  // namespace berth::bridges::copilot
