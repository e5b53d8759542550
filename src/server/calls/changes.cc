// The methods that change a session.
#include <fmt/format.h>

#include "agents/agents.h"
#include "base/ids.h"
#include "base/text.h"
#include "calls/accounts.h"
#include "calls/api.h"
#include "calls/params.h"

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

}  // namespace

// They change nothing, but like a change they are answered later.
const std::map<std::string, Api::Change>& Api::slow_reads() {
  static const std::map<std::string, Change> kSlowReads{
      {"agent/describe", &Api::describe_agent},
      {"conversation/list", &Api::list_conversations},
      {"history/search", &Api::search},
      {"usage/list", &Api::list_usage},
      {"session/diff", &Api::diff},
      {"journal/backup", &Api::back_up},
      {"journal/check", &Api::check_journal},
  };
  return kSlowReads;
}

const std::map<std::string, Api::Change>& Api::changes() {
  static const std::map<std::string, Change> kChanges{
      {"account/add", &Api::add_account},
      {"account/remove", &Api::remove_account},
      {"session/create", &Api::create},
      {"session/fork", &Api::fork},
      {"session/update", &Api::update},
      {"session/setup", &Api::set_up},
      {"session/relaunch", &Api::call<core::Relaunch>},
      {"session/lend", &Api::call<core::Lend>},
      {"session/reclaim", &Api::call<core::Reclaim>},
      {"session/seen", &Api::call<core::See>},
      {"session/close", &Api::call<core::Close>},
      {"session/restore", &Api::call<core::Restore>},
      {"session/delete", &Api::call<core::Delete>},
      {"message/send", &Api::call<core::Send>},
      {"message/edit", &Api::call<core::Edit>},
      {"message/withdraw", &Api::call<core::Withdraw>},
      {"queue/resume", &Api::call<core::ResumeQueue>},
      {"turn/stop", &Api::call<core::Stop>},
      {"ask/answer", &Api::call<core::Answer>},
      {"tool/set", &Api::call<core::ReplaceTools>},
      {"tool/call", &Api::call<core::CallTool>},
      {"tool/answer", &Api::call<core::AnswerTool>},
      {"agent/request", &Api::call<core::Relay>},
      {"agent/answer", &Api::call<core::AnswerRequest>},
  };
  return kChanges;
}

void Api::change(std::int64_t client, Request request) {
  const Json given = take(request.params, "opId");
  const std::string_view op_id = View(given).text();
  const bool is_valid = given.is_null() || (!op_id.empty() && op_id.size() <= kMaxOpIdBytes);
  const bool is_keyed = is_valid && !given.is_null();
  const Caller caller{client, request.id};
  const bool is_read = slow_reads().contains(request.method);
  const auto op = is_read ? receipts_.begin_slow_read(caller)
                          : receipts_.begin(is_keyed ? std::string(op_id) : "",
                                            is_keyed ? hash_of(request) : "", caller);
  if (!op) return;
  const Result<> started = guarded(context_, request.method, [&]() -> Result<> {
    if (is_valid)
      return (this->*(is_read ? slow_reads() : changes()).at(request.method))(
          *op, std::move(request.params));
    return fail(ErrorKind::invalid,
                fmt::format("opId must be a string of 1 to {} bytes", kMaxOpIdBytes));
  });
  if (!started) receipts_.answer(*op, fail(started.error()));
}

Result<Hosted*> Api::take_session(Object& params, std::optional<std::int64_t>& if_generation) {
  const Json generation = take(params, "ifGeneration");
  if_generation = View(generation).integer();
  if (!generation.is_null() && !if_generation) {
    return fail(ErrorKind::invalid, "ifGeneration must be a whole number");
  }
  return sessions_.find(take(params, "session"));
}

template <class Action>
Result<> Api::call(const std::string& op, Object params) {
  std::optional<std::int64_t> if_generation;
  const auto hosted = take_session(params, if_generation);
  auto action = read_checked<Action>(std::move(params));
  BERTH_TRY(action);
  BERTH_TRY(hosted);
  if constexpr (std::same_as<Action, core::Send>) {
    receipts_.annotate(op, {{"seq", context_.journal.head()}});
  }
  sessions_.call(**hosted, {op, std::move(*action), if_generation});
  return {};
}

Result<> Api::update(const std::string& op, Object params) {
  // A mistyped account is refused here, before it can cost the session its process.
  const Json given(params);
  const std::string account = View(given)["account"].string();
  if (const auto hosted = sessions_.find(View(given)["session"]);
      hosted && !account.empty() && account != kDefaultAccount) {
    core::Settings settings = (*hosted)->state().settings;
    settings.account = account;
    const auto setup = (*hosted)->setup();
    BERTH_TRY(setup);
    BERTH_TRY(find_agent(context_.paths, settings, setup->env));
  }
  return call<core::Update>(op, std::move(params));
}

Result<> Api::set_up(const std::string& op, Object params) {
  std::optional<std::int64_t> if_generation;
  const auto hosted = take_session(params, if_generation);
  const auto given = read_params<SetUp>(std::move(params));
  BERTH_TRY(given);
  BERTH_TRY(hosted);
  auto setup = (*hosted)->setup();
  BERTH_TRY(setup);
  const Json old = encode(*setup);
  setup->instructions = given->instructions.value_or(setup->instructions);
  setup->mcp_servers = given->mcp_servers.value_or(setup->mcp_servers);
  setup->options = given->options.value_or(setup->options);
  BERTH_TRY(check_setup(*setup));
  const core::State& state = (*hosted)->state();
  BERTH_TRY(core::check_generation(state, if_generation));
  const bool is_same = encode(*setup) == old;
  // A session with no process takes it at its next launch.
  const bool relaunches = !is_same && state.process.phase != core::Phase::none;
  if (relaunches) BERTH_TRY((*hosted)->session().check_relaunch(given->when_idle));
  if (!is_same) (*hosted)->set_setup(std::move(*setup));
  sessions_.call(
      **hosted, {op, relaunches ? core::Action(core::Relaunch{given->when_idle}) : core::Update{}});
  return {};
}

Result<> Api::describe_agent(const std::string& op, Object params) {
  const auto given = read_checked<Whereabouts>(std::move(params));
  BERTH_TRY(given);
  auto program = find_agent(context_.paths, given->settings(), given->env);
  BERTH_TRY(program);
  return probes_.start(
      op, std::move(*program), {.lists_models = true},
      [agent = given->agent](const Findings& findings) { return describe(agent, findings); });
}

}  // namespace berth::daemon
