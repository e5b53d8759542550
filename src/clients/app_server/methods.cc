#include "app_server/methods.h"

#include <fmt/format.h>

#include <algorithm>

#include "app_server/lists.h"
#include "app_server/sandbox.h"
#include "app_server/shapes.h"
#include "base/codec.h"
#include "base/text.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::bridges::app_server {
namespace {

using Names = std::initializer_list<std::string_view>;

// What Codex's UI needs before it starts. berth has no account or config of its own.
const std::map<std::string_view, Object>& fixed_replies() {
  static const std::map<std::string_view, Object> kReplies{
      {"account/read", {{"account", nullptr}, {"requiresOpenaiAuth", false}}},
      {"config/read",
       {{"config", Object{{"model_provider", kProvider}}},
        {"origins", Object{}},
        {"layers", Array{}}}},
      {"configRequirements/read", {{"requirements", nullptr}}},
      {"permissionProfile/list", {{"data", Array{}}, {"nextCursor", nullptr}}}};
  return kReplies;
}

// Codex's UI exits if one of these gets an error.
bool is_fatal_to_ui(std::string_view method) {
  return is_one_of(method,
                   {"thread/compact/start", "review/start", "thread/shellCommand",
                    "thread/backgroundTerminals/clean", "thread/approveGuardianDeniedAction"});
}

// Those that only label a call, or that name what berth always does.
bool is_advisory(std::string_view name, View value) {
  if (name == "approvalsReviewer") return value.text() == "user";
  if (name == "modelProvider") return value.text() == kProvider;
  return is_one_of(name, {"threadSource", "sessionStartSource", "serviceName", "historyMode",
                          "turnTrigger", "responsesapiClientMetadata", "clientUserMessageId"});
}

// Codex's UI sends these from its own config, with no word from its user.
bool is_ui_habit(std::string_view name) {
  return is_one_of(name, {"dynamicTools", "config", "personality", "summary", "modelProvider",
                          "runtimeWorkspaceRoots", "deferGoalContinuation"});
}

Failure unsupported(std::string_view name, std::string_view why = "berth cannot honour it here") {
  return fail(ErrorKind::unsupported,
              fmt::format("{}: {}; leave it out", headline(name, kMaxQuotedBytes), why));
}

Result<> check_known(const Client& client, View params, Names known) {
  for (const auto& [name, value] : params.object()) {
    if (is_set(value) && !is_one_of(name, known) && !is_advisory(name, value) &&
        !(client.is_codex_ui && is_ui_habit(name))) {
      return unsupported(name);
    }
  }
  return check_droppable(params["config"]);
}

// Codex's clients match the words of these refusals.
Result<std::string> turn_to_steer(View session, View params) {
  if (!session["turn"] || session["status"].text() == "stopping")
    return fail(ErrorKind::conflict, "no active turn to steer");
  const std::string active = protocol_id(session, session["turn"].text());
  for (const View named : {params["expectedTurnId"], params["turnId"]}) {
    if (!named || named.text() == active) continue;
    return fail(ErrorKind::stale,
                fmt::format("expected active turn id `{}` but found `{}`", named.text(), active));
  }
  return session["turn"].string();
}

}  // namespace

const std::map<std::string_view, Methods::Method>& Methods::table() {
  static const std::map<std::string_view, Method> kTable{
      {"thread/start", &Methods::start_thread},
      {"thread/resume", &Methods::resume_thread},
      {"thread/fork", &Methods::fork_thread},
      {"thread/revert", &Methods::revert_thread},
      {"thread/read", &Methods::read_thread},
      {"thread/list", &Methods::list_threads},
      {"thread/loaded/list", &Methods::list_loaded},
      {"thread/turns/list", &Methods::list_turns},
      {"thread/items/list", &Methods::list_items},
      {"thread/name/set", &Methods::name_thread},
      {"thread/settings/update", &Methods::update_thread},
      {"thread/unsubscribe", &Methods::unsubscribe},
      {"thread/compact/start", &Methods::compact_thread},
      {"review/start", &Methods::start_review},
      {"skills/list", &Methods::list_skills},
      {"turn/start", &Methods::start_turn},
      {"turn/steer", &Methods::steer_turn},
      {"turn/interrupt", &Methods::interrupt_turn},
      {"approval/resolve", &Methods::resolve_approval},
      {"model/list", &Methods::list_models},
      {"collaborationMode/list", &Methods::list_modes}};
  return kTable;
}

bool Methods::has(std::string_view method) const {
  if (method == "approval/resolve") return client_.settings.dialect == Dialect::generic;
  if (client_.is_codex_ui && is_fatal_to_ui(method)) return true;
  return table().contains(method) || fixed_replies().contains(method);
}

void Methods::serve(std::string_view method, const Call& call) {
  const auto found = table().find(method);
  Result<> served;
  if (found != table().end()) {
    served = (this->*found->second)(call);
  } else if (is_fatal_to_ui(method)) {
    served = fail(ErrorKind::unsupported,
                  fmt::format("berth does not serve {}, so nothing was done.",
                              method == "thread/shellCommand" ? "a ! command" : method));
  } else {
    served = reply(call, fixed_replies().at(method));
  }
  if (served) return;
  if (!client_.is_codex_ui || !is_fatal_to_ui(method))
    return client_.respond(call.id, fail(served.error()));
  const Json thread = session(call.params["threadId"], call).value_or(Json());
  client_.refuse_softly(call.id, call.params["threadId"].text(), served.error(),
                        View(thread)["turn"].is_string());
}

void Methods::settle(View response, const std::stop_token& stop) {
  if (const auto owner = owner_of(response["id"].text())) owner->settle(response, stop);
}

void Methods::close(const std::stop_token& stop) {
  subscriptions_.clear();
  for (const std::string& id : ephemeral_) {
    // It fails for one that was never created, and there is nobody left to tell.
    std::ignore = client_.daemon.change("session/delete", {{"session", id}}, {stop});
  }
}

Result<> Methods::reply(const Call& call, Object result) {
  client_.respond(call.id, std::move(result));
  return {};
}

Result<Json> Methods::session(View thread, const Call& call) {
  if (thread.text().empty()) return fail(ErrorKind::invalid, "give a threadId, as a string");
  return client_.daemon.call("session/get", {{"session", thread.text()}}, {call.stop});
}

Result<Turns> Methods::history(const Call& call) {
  return session(call.params["threadId"], call).and_then([&](const Json& found) {
    return read_turns(client_.daemon, found, call.stop);
  });
}

Result<std::shared_ptr<Subscription>> Methods::subscription(const Call& call) {
  if (!call.params["threadId"].is_string()) {
    return fail(ErrorKind::invalid, "give a threadId, as a string");
  }
  const std::scoped_lock lock(mutex_);
  const auto found = subscriptions_.find(call.params["threadId"].string());
  if (found != subscriptions_.end()) return found->second;
  return not_found("thread", "thread not found on this connection; start or resume it first");
}

std::shared_ptr<Subscription> Methods::owner_of(std::string_view request) {
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : subscriptions_) {
    if (entry.second->owns(request)) return entry.second;
  }
  return nullptr;
}

// Replies to a start, resume or fork, and follows the thread from there.
Result<> Methods::follow(View thread, const Call& call) {
  const auto found = session(thread, call);
  BERTH_TRY(found);
  const std::string id = View(*found)["id"].string();
  const std::optional<double> timeout = client_.settings.ask_timeout_seconds;
  if (const auto own = View(*found)["askTimeout"].number(); timeout && (!own || own > timeout))
    BERTH_TRY(client_.daemon.request(id, api::Update{.ask_timeout = timeout}, {call.stop}));
  const auto fresh = std::make_shared<Subscription>(client_, *found);
  std::unique_lock lock(mutex_);
  if (subscriptions_.size() >= kMaxThreads && !subscriptions_.contains(id)) {
    return fail(ErrorKind::busy,
                fmt::format("a client follows at most {} threads; unsubscribe some", kMaxThreads));
  }
  auto replaced = std::exchange(subscriptions_[id], fresh);
  lock.unlock();
  replaced.reset();
  Result<> begun = fresh->begin(call, [&](const Turns& history) {
    Object result = opened(*found);
    if (call.params["excludeTurns"].is_true()) {
      result["turnsBackwardsCursor"] = last_cursor(history.turns(false));
      result["itemsBackwardsCursor"] = last_cursor(history.items(""));
    } else {
      result["thread"].as_object()["turns"] = history.turns(true);
    }
    return result;
  });
  if (!begun) {
    lock.lock();
    subscriptions_.erase(id);
  } else if (call.params["threadId"].text() != thread.text()) {
    client_.notify("thread/started", {{"thread", thread_of(*found)}});
  }
  // It asked for them before there was an agent to tell.
  if (begun && client_.is_codex_ui) client_.notify("skills/changed", {});
  return begun;
}

// Chosen here, so that an ephemeral thread is deleted even if its client leaves as it starts.
Result<std::string> Methods::new_thread_id(const Call& call) {
  std::string id = io::random_uuid();
  const std::scoped_lock lock(mutex_);
  if (std::max({subscriptions_.size(), ephemeral_.size(), title_threads_.size()}) >= kMaxThreads) {
    return fail(ErrorKind::busy,
                fmt::format("a client has at most {} threads; unsubscribe some", kMaxThreads));
  }
  if (call.params["threadSource"].text() == "thread_title") {
    title_threads_.insert(id);
  } else if (call.params["ephemeral"].is_true()) {
    ephemeral_.insert(id);
  }
  return id;
}

Result<std::string> Methods::protocol(const Call& call) {
  const Object& where = client_.settings.whereabouts;
  const Json& name = where.at("agent");
  const auto listing = client_.daemon.call(
      "agent/list", {{"env", where.at("env")}, {"cwd", where.at("cwd")}}, {call.stop});
  BERTH_TRY(listing);
  for (const View agent : View(*listing)["agents"].items()) {
    if (agent["agent"].json() == name) return agent["protocol"].string();
  }
  return "";
}

// The parameters of `session/create` for those of `thread/start`.
Result<Object> Methods::creation(const Call& call, bool is_native) {
  const View params = call.params;
  Object create = client_.settings.whereabouts;
  Object rest = params.object();
  if (is_native) {
    Object options;
    for (const char* name : {"sandbox", "permissions", "approvalPolicy", "config", "personality",
                             "baseInstructions", "serviceTier"}) {
      if (is_set(params[name])) options[name] = params[name].json();
      rest.erase(name);
    }
    create["options"] = std::move(options);
  }
  const std::string_view policy = params["approvalPolicy"].text();
  const bool is_unconfined = params["sandbox"].text() == "danger-full-access";
  // Only Codex can ask about more than it does by itself.
  if (is_one_of(policy, {"never", "on-request"})) rest.erase("approvalPolicy");
  if (policy == "never") create["approvals"] = is_unconfined ? "allow" : "deny";
  if (is_unconfined || client_.is_codex_ui) rest.erase("sandbox");
  BERTH_TRY(check_known(client_, Json(std::move(rest)),
                        {"title", "model", "ephemeral", "cwd", "developerInstructions"}));
  put(create, "title", params["title"]);
  if (is_set(params["model"])) put(create, "model", params["model"]);
  put(create, "effort", params["config"]["model_reasoning_effort"]);
  if (is_set(params["developerInstructions"])) {
    put(create, "instructions", params["developerInstructions"]);
  }
  put(create, "cwd", params["cwd"]);
  if (params["cwd"].is_string()) create["cwd"] = io::absolute_path(params["cwd"].string());
  Object metadata;
  if (is_set(params["sandbox"])) metadata["sandbox"] = params["sandbox"].json();
  if (params["ephemeral"].is_true()) metadata["ephemeral"] = true;
  if (is_set(params["approvalPolicy"]) && !is_one_of(policy, {"never", "on-request"}))
    metadata["approvalPolicy"] = params["approvalPolicy"].json();
  if (!metadata.empty()) create["metadata"] = std::move(metadata);
  if (const auto seconds = client_.settings.ask_timeout_seconds) create["askTimeout"] = *seconds;
  return create;
}

Result<> Methods::start_thread(const Call& call) {
  if (call.params["threadSource"].text() == "thread_title") return start_title_thread(call);
  const auto spoken = protocol(call);
  BERTH_TRY(spoken);
  auto create = creation(call, *spoken == "codex");
  BERTH_TRY(create);
  const std::string_view sandbox = call.params["sandbox"].text();
  if (*spoken != "codex" && !is_one_of(sandbox, {"", kDefault, "danger-full-access"}))
    BERTH_TRY(stand_in_for_sandbox(*spoken, *create));
  const auto id = new_thread_id(call);
  BERTH_TRY(id);
  (*create)["id"] = *id;
  BERTH_TRY(client_.daemon.change("session/create", std::move(*create), {call.stop}));
  return follow(encode(*id), call);
}

// Codex's UI starts one to have a model write a title. It has no session, and its turns fail.
Result<> Methods::start_title_thread(const Call& call) {
  const auto id = new_thread_id(call);
  BERTH_TRY(id);
  return reply(call, opened(Json(Object{{"id", *id},
                                        {"cwd", client_.settings.whereabouts.at("cwd")},
                                        {"metadata", Object{{"ephemeral", true}}}})));
}

bool Methods::refuse_title_turn(const Call& call) {
  const std::string thread = call.params["threadId"].string();
  if (const std::scoped_lock lock(mutex_); !title_threads_.contains(thread)) return false;
  const std::string turn = io::random_uuid();
  const Json end = Object{{"outcome", "failed"},
                          {"error", Object{{"message", "berth titles its sessions itself"}}}};
  client_.respond(call.id, Object{{"turn", turn_of(turn)}});
  client_.notify("turn/completed", {{"threadId", thread}, {"turn", turn_of(turn, end)}});
  return true;
}

// A client may repeat what is fixed for a session, but not change it.
Result<> Methods::check_unchanged(View session, const Call& call) const {
  constexpr std::string_view kFixed = "it is fixed when a thread starts";
  const View params = call.params;
  if (params["cwd"] &&
      !io::is_same_file(io::absolute_path(params["cwd"].string()), session["cwd"].string())) {
    return unsupported("cwd", kFixed);
  }
  const View policy = params["approvalPolicy"];
  if (policy && policy.json() != approval_policy_of(session)) {
    return unsupported("approvalPolicy", kFixed);
  }
  return check_same_sandbox(session, params);
}

Result<> Methods::set_model(View session, View model, const Call& call) {
  if (!model || model.text() == or_default(session["model"])) return {};
  if (model.text() == kDefault) {
    // To most agents this is no model's name.
    const auto described = description(call);
    BERTH_TRY(described);
    const auto is_default = [](View one) { return one["id"].text() == kDefault; };
    if (std::ranges::none_of(View(*described)["models"].items(), is_default)) return {};
  }
  const Object update{{"session", session["id"].text()}, {"model", model.json()}};
  BERTH_TRY(client_.daemon.change("session/update", update, {call.stop}));
  return {};
}

Result<> Methods::set_effort(View session, const Call& call) {
  const View own = call.params["collaborationMode"]["settings"]["reasoning_effort"];
  const View effort = is_set(own) ? own : call.params["effort"];
  if (!is_set(effort) || effort.text() == session["effort"].text()) return {};
  BERTH_TRY(client_.daemon.request(session["id"].text(), api::Update{.effort = effort.string()},
                                   {call.stop}));
  return {};
}

Result<> Methods::resume_thread(const Call& call) {
  BERTH_TRY(check_known(client_, call.params,
                        {"threadId", "model", "cwd", "approvalPolicy", "sandbox", "excludeTurns"}));
  const auto found = session(call.params["threadId"], call);
  BERTH_TRY(found);
  const View given = *found;
  BERTH_TRY(check_unchanged(given, call));
  if (given["status"].text() == "closed") {
    BERTH_TRY(
        client_.daemon.change("session/restore", {{"session", given["id"].text()}}, {call.stop}));
  }
  BERTH_TRY(set_model(given, call.params["model"], call));
  return follow(call.params["threadId"], call);
}

Result<> Methods::fork_thread(const Call& call) {
  BERTH_TRY(check_known(client_, call.params,
                        {"threadId", "lastTurnId", "beforeTurnId", "title", "model", "cwd",
                         "approvalPolicy", "sandbox", "ephemeral", "excludeTurns"}));
  const auto parent = session(call.params["threadId"], call);
  BERTH_TRY(parent);
  BERTH_TRY(check_unchanged(*parent, call));
  const auto id = new_thread_id(call);
  BERTH_TRY(id);
  Object params{{"session", View(*parent)["id"].text()}, {"id", *id}};
  put(params, "at", api_id(call.params["lastTurnId"].text()));
  if (const View before = call.params["beforeTurnId"])
    BERTH_TRY(api::turn_before(*parent, api_id(before.text())).map([&](const std::string& kept) {
      params["at"] = kept;
    }));
  put(params, "title", call.params["title"]);
  const auto fork = client_.daemon.change("session/fork", std::move(params), {call.stop});
  BERTH_TRY(fork);
  BERTH_TRY(set_model(*fork, call.params["model"], call));
  return follow(encode(*id), call);
}

// As in Codex, the files stay.
Result<> Methods::revert_thread(const Call& call) {
  BERTH_TRY(check_known(client_, call.params, {"threadId", "beforeTurnId"}));
  const auto found = session(call.params["threadId"], call);
  BERTH_TRY(found);
  const auto kept = api::turn_before(*found, api_id(call.params["beforeTurnId"].text()));
  BERTH_TRY(kept);
  BERTH_TRY(client_.daemon.request(View(*found)["id"].text(),
                                   api::Rewind{{.to = *kept, .conversation_only = true}},
                                   {call.stop}));
  const auto left = history(call);
  BERTH_TRY(left);
  return reply(call, {{"thread", thread_of(*found)},
                      {"turnsBackwardsCursor", last_cursor(left->turns(false))},
                      {"itemsBackwardsCursor", last_cursor(left->items(""))}});
}

Result<> Methods::read_thread(const Call& call) {
  const auto found = session(call.params["threadId"], call);
  BERTH_TRY(found);
  Object thread = thread_of(*found);
  if (call.params["includeTurns"].is_true()) {
    const auto read = read_turns(client_.daemon, *found, call.stop);
    BERTH_TRY(read);
    thread["turns"] = read->turns(true);
  }
  return reply(call, {{"thread", std::move(thread)}});
}

Result<> Methods::list_threads(const Call& call) {
  const auto listing = client_.daemon.call("session/list", {{"all", true}}, {call.stop});
  BERTH_TRY(listing);
  std::vector<View> sessions;
  for (const View one : View(*listing)["sessions"].items()) {
    const bool is_ours = one["agent"].json() == client_.settings.whereabouts.at("agent");
    if (is_ours && is_listed(one, call.params)) sessions.push_back(one);
  }
  const bool by_creation = is_one_of(call.params["sortKey"].text(), {"", "created_at"});
  std::ranges::sort(sessions, {}, [&](View one) {
    return std::pair(one[by_creation ? "created" : "changed"].integer(), one["number"].integer());
  });
  Array threads;
  for (const View one : sessions) threads.push_back(thread_of(one));
  return page_of(std::move(threads), call.params, "desc")
      .and_then(std::bind_front(&Methods::reply, this, call));
}

Result<> Methods::list_loaded(const Call& call) {
  Array ids;
  std::unique_lock lock(mutex_);
  for (const auto& entry : subscriptions_) ids.emplace_back(entry.first);
  lock.unlock();
  return page_of(std::move(ids), call.params, "asc")
      .and_then(std::bind_front(&Methods::reply, this, call));
}

Result<> Methods::list_turns(const Call& call) {
  const auto read = history(call);
  BERTH_TRY(read);
  return page_of(read->turns(call.params["itemsView"].text() != "notLoaded"), call.params, "desc")
      .and_then(std::bind_front(&Methods::reply, this, call));
}

Result<> Methods::list_items(const Call& call) {
  const auto read = history(call);
  BERTH_TRY(read);
  return page_of(read->items(call.params["turnId"].text()), call.params, "asc")
      .and_then(std::bind_front(&Methods::reply, this, call));
}

Result<> Methods::name_thread(const Call& call) {
  if (!call.params["name"].is_string()) return fail(ErrorKind::invalid, "give a name, as a string");
  if (const auto followed = subscription(call)) return (*followed)->rename(call);
  const Object update{{"session", call.params["threadId"].json()},
                      {"title", call.params["name"].text()}};
  BERTH_TRY(client_.daemon.change("session/update", update, {call.stop}));
  return reply(call, {});
}

// The mode comes again with the next turn.
Result<> Methods::update_thread(const Call& call) {
  BERTH_TRY(check_known(client_, call.params,
                        {"threadId", "model", "collaborationMode", "cwd", "effort",
                         "approvalPolicy", "sandboxPolicy"}));
  const auto found = session(call.params["threadId"], call);
  BERTH_TRY(found);
  BERTH_TRY(check_unchanged(*found, call));
  BERTH_TRY(set_model(*found, call.params["model"], call));
  BERTH_TRY(set_effort(*found, call));
  return reply(call, {});
}

Result<> Methods::unsubscribe(const Call& call) {
  const std::string id = call.params["threadId"].string();
  std::unique_lock lock(mutex_);
  auto followed = subscriptions_.extract(id);
  const bool was_followed = title_threads_.erase(id) > 0 || !followed.empty();
  lock.unlock();
  followed = {};
  return reply(call, {{"status", was_followed ? "unsubscribed" : "notSubscribed"}});
}

Result<> Methods::start_turn(const Call& call) {
  if (refuse_title_turn(call)) return {};
  BERTH_TRY(check_known(client_, call.params,
                        {"threadId", "input", "model", "collaborationMode", "cwd", "effort",
                         "approvalPolicy", "sandboxPolicy"}));
  auto message = message_from(call.params["input"]);
  BERTH_TRY(message);
  const auto followed = subscription(call);
  BERTH_TRY(followed);
  const auto found = session(call.params["threadId"], call);
  BERTH_TRY(found);
  const View now = *found;
  BERTH_TRY(check_unchanged(now, call));
  const View mode = call.params["collaborationMode"];
  const View model = mode["settings"]["model"];
  BERTH_TRY(set_model(now, model ? model : call.params["model"], call));
  BERTH_TRY(set_effort(now, call));
  if (is_set(mode["mode"]) || now["mode"]) put(*message, "mode", mode["mode"]);
  // As with Codex, a start during a turn steers it. With no turn, that is to queue it.
  (*message)["delivery"] = "steer";
  return (*followed)->send(call, *message, std::nullopt);
}

Result<> Methods::steer_turn(const Call& call) {
  BERTH_TRY(check_known(client_, call.params, {"threadId", "input", "expectedTurnId", "turnId"}));
  auto message = message_from(call.params["input"]);
  BERTH_TRY(message);
  const auto followed = subscription(call);
  BERTH_TRY(followed);
  const auto found = session(call.params["threadId"], call);
  BERTH_TRY(found);
  const auto turn = turn_to_steer(*found, call.params);
  BERTH_TRY(turn);
  merge(*message, {{"delivery", "steer"}, {"ifTurn", *turn}});
  Result<> sent = (*followed)->send(call, *message, Object{{"turnId", protocol_id(*found, *turn)}});
  if (sent || sent.error().kind != ErrorKind::stale) return sent;
  // The turn has ended meanwhile.
  const auto now = session(call.params["threadId"], call);
  BERTH_TRY(now);
  BERTH_TRY(turn_to_steer(*now, call.params));
  return sent;
}

Result<> Methods::interrupt_turn(const Call& call) {
  return subscription(call).and_then([&](const auto& one) { return one->interrupt(call); });
}

Result<> Methods::resolve_approval(const Call& call) {
  if (const auto owner = owner_of(call.params["requestId"].text())) return owner->resolve(call);
  return not_found("ask", "there is no such approval; give the requestId of approval/requested");
}

// Asking starts the agent for a moment, so the answer is kept.
Result<Json> Methods::description(const Call& call) {
  const std::scoped_lock lock(describing_);
  if (!description_.is_null()) return description_;
  auto described = client_.daemon.call("agent/describe", client_.settings.whereabouts, {call.stop});
  BERTH_TRY(described);
  if (const View problem = View(*described)["problem"]) {
    return fail(ErrorKind::agent, problem.string());
  }
  description_ = *described;
  return described;
}

Result<> Methods::list_models(const Call& call) {
  const auto described = description(call);
  BERTH_TRY(described);
  return page_of(models_of(*described), call.params, "asc")
      .and_then(std::bind_front(&Methods::reply, this, call));
}

Result<> Methods::list_modes(const Call& call) {
  const auto described = description(call);
  BERTH_TRY(described);
  Array modes;
  for (const View mode : View(*described)["modes"].items()) {
    if (mode.text() == "plan") modes.push_back(Object{{"name", "Plan"}, {"mode", "plan"}});
  }
  modes.push_back(Object{{"name", "Default"}, {"mode", kDefault}});
  return reply(call, {{"data", std::move(modes)}});
}

}  // namespace berth::bridges::app_server
