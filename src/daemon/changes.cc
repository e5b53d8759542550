// The methods that change a session.
#include <fmt/format.h>

#include "base/ids.h"
#include "base/text.h"
#include "daemon/agents.h"
#include "daemon/api.h"
#include "daemon/params.h"
#include "io/system.h"

namespace berth::daemon {
namespace {

using journal::Key;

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

const std::map<std::string, Api::Change>& Api::changes() {
  static const std::map<std::string, Change> kChanges{
      // It changes nothing, but like a change it is answered later.
      {"agent/describe", &Api::describe_agent},
      {"session/create", &Api::create},
      {"session/update", &Api::call<core::Update>},
      {"session/close", &Api::call<core::Close>},
      {"session/restore", &Api::call<core::Restore>},
      {"session/delete", &Api::call<core::Delete>},
      {"message/send", &Api::call<core::Send>},
      {"message/edit", &Api::call<core::Edit>},
      {"message/withdraw", &Api::call<core::Withdraw>},
      {"queue/resume", &Api::call<core::ResumeQueue>},
      {"turn/stop", &Api::call<core::Stop>},
      {"ask/answer", &Api::call<core::Answer>},
  };
  return kChanges;
}

void Api::change(std::int64_t client, Request request) {
  const Json given = take(request.params, "opId");
  const std::string_view op_id = View(given).text();
  const bool is_valid = given.is_null() || (!op_id.empty() && op_id.size() <= kMaxOpIdBytes);
  const bool is_keyed = is_valid && !given.is_null();
  const Caller caller{client, request.id};
  const auto op = is_one_of(request.method, {"agent/describe"})
                      ? receipts_.begin_slow_read(caller)
                      : receipts_.begin(is_keyed ? std::string(op_id) : "",
                                        is_keyed ? hash_of(request) : "", caller);
  if (!op) return;
  const Result<> started = guarded(context_, request.method, [&]() -> Result<> {
    if (is_valid) return (this->*changes().at(request.method))(*op, std::move(request.params));
    return fail(ErrorKind::invalid,
                fmt::format("opId must be a string of 1 to {} bytes", kMaxOpIdBytes));
  });
  if (!started) receipts_.refuse(*op, started.error());
}

template <class Action>
Result<> Api::call(const std::string& op, Object params) {
  const Json reference = take(params, "session");
  const Json generation = take(params, "ifGeneration");
  if (!generation.is_null() && !View(generation).integer()) {
    return fail(ErrorKind::invalid, "ifGeneration must be a whole number");
  }
  auto action = read_params<Action>(std::move(params));
  BERTH_TRY(action);
  if constexpr (requires { check(*action); }) BERTH_TRY(check(*action));
  const auto hosted = sessions_.find(reference);
  BERTH_TRY(hosted);
  if constexpr (std::same_as<Action, core::Send>) {
    receipts_.annotate(op, {{"seq", context_.journal.head()}});
  }
  sessions_.call(**hosted, {op, std::move(*action), View(generation).integer()});
  return {};
}

Result<> Api::describe_agent(const std::string& op, Object params) {
  auto given = read_params<Whereabouts>(std::move(params));
  BERTH_TRY(given);
  BERTH_TRY(check(*given));
  auto program = find_agent(context_.paths.config,
                            {.agent = given->agent, .cwd = given->cwd, .account = given->account},
                            std::move(given->env));
  BERTH_TRY(program);
  return probes_.start(op, given->agent, std::move(*program));
}

Result<> Api::create(const std::string& op, Object params) {
  auto create = read_params<Create>(std::move(params));
  BERTH_TRY(create);
  BERTH_TRY(check(*create));
  BERTH_TRY(check_unused(Key::id, create->id, "use another id"));
  BERTH_TRY(check_unused(Key::name, create->name, "use another name, or remove that session"));
  // Two writers would each drop the other's turns from the conversation.
  BERTH_TRY(check_unused(Key::conversation, create->resume, "use that session"));
  // The launch would find this too, but only after the session had been seen.
  BERTH_TRY(find_agent(context_.paths.config, *create, create->env));

  core::State state{.id = create->id.empty() ? io::random_uuid() : create->id,
                    .launch_key = std::string(Receipts::op_id_of(op)),
                    .settings = static_cast<const core::Settings&>(*create),
                    .conversation = create->resume,
                    .history = create->resume.empty() ? core::History::none : core::History::some};
  Hosted& hosted = sessions_.create(std::move(state), static_cast<adapters::Setup&&>(*create));
  sessions_.call(hosted, {op, core::Start{}});
  return {};
}

Result<> Api::check_unused(Key key, const std::string& value, std::string_view remedy) {
  if (value.empty()) return {};
  const auto holder = sessions_.holder_of(key, value);
  BERTH_TRY(holder);
  if (*holder == 0) return {};
  return fail(ErrorKind::conflict, fmt::format("session {} already has the {} \"{}\"; {}", *holder,
                                               name_of(key), value, remedy));
}

}  // namespace berth::daemon
