#include "acp/server.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "acp/seat.h"
#include "base/date.h"
#include "base/text.h"
#include "io/file.h"
#include "protocols/acp.h"

namespace berth::bridges::acp {
namespace {

namespace replies = protocols::acp;
using Stop = const std::stop_token&;

class Server {
 public:
  Server(const io::Paths& paths, Object settings)
      : daemon_(paths), settings_(std::move(settings)) {}

  void serve() {
    peer_.serve([this](View message) { on_message(message); });
    peer_.close();
    workers_.stop();
  }

 private:
  void on_message(View message) {
    const std::string_view method = message["method"].text();
    if (!is_one_of(method,
                   {"initialize", "authenticate", "session/new", "session/load", "session/resume",
                    "session/list", "session/close", "session/prompt", "session/cancel",
                    "session/set_mode", "session/set_model", "session/set_config_option"})) {
      return peer_.refuse_method(message);
    }
    const std::string id = message["params"]["sessionId"].string();
    const bool is_urgent = is_one_of(method, {"session/cancel", "session/close"});
    const Result<> begun = workers_.run_in_order(
        id,
        [this, request = message.json()](Stop stop) {
          if (const Result<> served = dispatch(request, stop); !served)
            refuse(request, served.error());
        },
        is_urgent ? client::Urgency::urgent : client::Urgency::usual);
    if (!begun) refuse(message, begun.error());
  }

  void refuse(View request, const Error& error) {
    if (request.has("id")) peer_.send(replies::error_reply(request["id"].json(), error));
  }

  Result<> reply(View request, const Result<Object>& result) {
    BERTH_TRY(result);
    if (request.has("id")) peer_.respond(request["id"].json(), *result);
    return {};
  }

  Result<> dispatch(View request, Stop stop) {
    const std::string_view method = request["method"].text();
    const View params = request["params"];
    if (method == "initialize") {
      has_forms_ = params["clientCapabilities"]["elicitation"]["form"].is_object();
      return reply(request, replies::describe_agent("berth", {"list", "resume", "close"}));
    }
    if (method == "authenticate") return reply(request, Object{});
    if (method == "session/list") return reply(request, list(params["cwd"].text(), stop));
    if (is_one_of(method, {"session/new", "session/load", "session/resume"}))
      return open(request, stop);
    const std::string id = params["sessionId"].string();
    const std::shared_ptr<Seat> seat = seat_of(id);
    if (!seat) return not_found("session", "that session is not open; load or resume it first");
    if (method == "session/prompt") return seat->prompt(request["id"].json(), params, stop);
    if (method == "session/cancel" || method == "session/close") {
      seat->cancel(stop);
      if (method == "session/close") keep(id, nullptr);
      return reply(request, Object{});
    }
    if (method != "session/set_config_option") {
      const std::string option(method.substr(std::string_view("session/set_").size()));
      BERTH_TRY(configure(*seat, option, params[option + "Id"].string(), stop));
      return reply(request, Object{});
    }
    auto settings = configure(*seat, params["configId"].text(), params["value"].string(), stop);
    if (settings) settings->erase("modes");
    return reply(request, settings);
  }

  std::shared_ptr<Seat> seat_of(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    const auto found = seats_.find(id);
    return found != seats_.end() ? found->second : nullptr;
  }

  void keep(const std::string& id, std::shared_ptr<Seat> seat) {
    const std::scoped_lock lock(mutex_);
    // The old one ends with the parameter, once the lock is free.
    seats_[id].swap(seat);
    if (!seats_[id]) seats_.erase(id);
  }

  Result<Object> list(std::string_view cwd, Stop stop) {
    const auto listed = daemon_.call("session/list", {{"all", true}}, {stop});
    BERTH_TRY(listed);
    const std::span<const Json> items = View(*listed)["sessions"].items();
    std::vector<View> all(items.begin(), items.end());
    std::ranges::sort(all, std::greater(),
                      [](View session) { return session["changed"].integer(); });
    Array sessions;
    for (const View session : all) {
      if (session["agent"].json() != settings_.at("agent") ||
          (!cwd.empty() && session["cwd"].text() != cwd))
        continue;
      sessions.push_back(Object{{"sessionId", session["id"].text()},
                                {"cwd", session["cwd"].text()},
                                {"title", session["title"].json()},
                                {"updatedAt", date_of(session["changed"].integer().value_or(0))}});
    }
    return Object{{"sessions", std::move(sessions)}};
  }

  // Gives the session's id.
  Result<std::string> create_or_wake(View request, Stop stop) {
    const View params = request["params"];
    const auto servers = replies::servers_from(params["mcpServers"]);
    BERTH_TRY(servers);
    if (!params["additionalDirectories"].items().empty()) {
      return fail(ErrorKind::invalid, "berth cannot honour additionalDirectories; leave them out");
    }
    const auto id_of = [](const Json& session) { return View(session)["id"].string(); };
    if (request["method"].text() == "session/new") {
      Object create = settings_;
      merge(create, {{"cwd", params["cwd"].json()}, {"mcpServers", encode(*servers)}});
      return daemon_.change("session/create", std::move(create), {stop}).map(id_of);
    }
    const Object named{{"session", params["sessionId"].text()}};
    const auto session = daemon_.call("session/get", named, {stop});
    BERTH_TRY(session);
    if (id_of(*session) != params["sessionId"].text())
      return not_found("session", "load a session by its id; session/list gives them");
    if (const std::string cwd = View(*session)["cwd"].string();
        cwd != params["cwd"].text() && !io::is_same_file(cwd, params["cwd"].string())) {
      return fail(ErrorKind::invalid,
                  fmt::format("this session works in {}; open that folder", cwd));
    }
    if (!servers->empty()) {
      Object setup = named;
      setup["mcpServers"] = encode(*servers);
      setup["whenIdle"] = true;
      // A running turn keeps the servers that it has, and is shown at once.
      const auto set_up = [this, setup](Stop until) {
        return daemon_.change("session/setup", setup, {until});
      };
      if (View(*session)["turn"]) {
        BERTH_TRY(workers_.run([set_up](Stop closing) { (void)set_up(closing); }));
      } else {
        BERTH_TRY(set_up(stop));
      }
    }
    return daemon_.change("session/restore", named, {stop}).map(id_of);
  }

  Result<> open(View request, Stop stop) {
    auto described =
        std::async(std::launch::async, [&] { learn_models(request["params"]["cwd"], stop); });
    const auto id = create_or_wake(request, stop);
    BERTH_TRY(id);
    const auto session = daemon_.call("session/get", {{"session", *id}}, {stop});
    BERTH_TRY(session);
    const auto seat = std::make_shared<Seat>(daemon_, peer_, *session, has_forms_);
    keep(*id, nullptr);
    BERTH_TRY(seat->catch_up(request["method"].text() == "session/load", stop));
    keep(*id, seat);
    described.wait();
    Object result = settings_of(*session);
    result["sessionId"] = *id;
    BERTH_TRY(reply(request, result));
    seat->follow();
    return {};
  }

  // The agent has to be started for that, so it is asked once.
  void learn_models(View cwd, Stop stop) {
    std::call_once(has_models_, [&] {
      Object where{{"cwd", cwd.text()}};
      for (const char* key : {"agent", "env", "account"})
        put(where, key, View(Json(settings_))[key]);
      const Json agent = daemon_.call("agent/describe", where, {stop}).value_or(Json());
      models_ = decode<std::vector<api::Model>>(View(agent)["models"]).value_or(models_);
    });
  }

  Object settings_of(View session) {
    std::vector<api::Model> modes;
    for (const View mode : session["modes"].items())
      modes.push_back({mode.string(), mode.string()});
    std::string mode = session["mode"].string();
    if (mode.empty() && !modes.empty()) mode = modes.front().id;
    const bool is_own = session["agent"].json() == settings_.at("agent");
    Object settings = replies::settings_reply(mode, modes, session["model"].text(),
                                              is_own ? models_ : std::vector<api::Model>{});
    std::vector<api::Model> efforts;
    for (const View effort : session["efforts"].items()) efforts.push_back({effort.string()});
    if (!efforts.empty()) {
      settings["configOptions"].as_array().emplace_back(replies::select_option(
          "effort", "thought_level", "Effort",
          session["effort"] ? session["effort"].text() : "default", efforts));
    }
    return settings;
  }

  Result<Object> configure(Seat& seat, std::string_view option, const std::string& value,
                           Stop stop) {
    if (!is_one_of(option, {"mode", "model", "effort"}))
      return fail(ErrorKind::invalid, "there is no such option; set mode, model or effort");
    const auto session = seat.change(api::Update::kMethod.name, {{option, value}}, stop);
    if (!session && option == "mode" && session.error().kind == ErrorKind::unsupported)
      return fail(ErrorKind::invalid, session.error().message);
    BERTH_TRY(session);
    return settings_of(*session);
  }

  client::Client daemon_;
  const Object settings_;
  rpc::Peer peer_{STDIN_FILENO, STDOUT_FILENO};
  std::atomic<bool> has_forms_ = false;
  std::once_flag has_models_;
  std::vector<api::Model> models_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Seat>> seats_;
  client::Workers workers_;
};

}  // namespace

Result<> serve(const io::Paths& paths, Object settings) {
  std::signal(SIGPIPE, SIG_IGN);
  settings["env"] = encode(io::current_environment());
  Server(paths, std::move(settings)).serve();
  return {};
}

}  // namespace berth::bridges::acp
