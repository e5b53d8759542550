// The changes to a session that need something from outside the core.
#include "agents/agents.h"
#include "calls/accounts.h"
#include "calls/handlers.h"
#include "calls/params.h"
#include "io/identity.h"

namespace berth::daemon {

Result<> handle(const Call& call, api::Send send) {
  call.receipts.annotate(call.op, encode_object(call.as_of()));
  return call.pass_on(std::move(send));
}

Result<> handle(const Call& call, api::Update update) {
  // A mistyped account is refused here, before it can cost the session its process.
  if (const std::string account = update.account.value_or(""); !account.empty()) {
    core::Settings settings = call.hosted->state().settings;
    settings.account = account;
    const auto setup = call.hosted->setup();
    BERTH_TRY(setup);
    BERTH_TRY(find_agent(call.context.paths, settings, setup->env));
  }
  return call.pass_on(std::move(update));
}

Result<> handle(const Call& call, const api::SetUp& set_up) {
  Hosted& hosted = *call.hosted;
  auto setup = hosted.setup();
  BERTH_TRY(setup);
  const Json old = encode(*setup);
  setup->instructions = set_up.instructions.value_or(setup->instructions);
  setup->mcp_servers = set_up.mcp_servers.value_or(setup->mcp_servers);
  setup->options = set_up.options.value_or(setup->options);
  if (set_up.startup) setup->startup = set_up.startup;
  BERTH_TRY(check_setup(*setup, hosted.state().settings));
  BERTH_TRY(core::check_generation(hosted.state(), call.if_generation));
  const bool is_same = encode(*setup) == old;
  // A session with no process takes it at its next launch.
  const bool relaunches = !is_same && hosted.state().process.phase != core::Phase::none;
  if (relaunches) BERTH_TRY(hosted.session().check_relaunch(set_up.when_idle));
  if (!is_same) hosted.set_setup(std::move(*setup));
  return call.pass_on(relaunches ? core::Action(api::Relaunch{set_up.when_idle, set_up.wait})
                                 : api::Update{});
}

Result<> handle(const Call& call, api::LendTo lend) {
  std::string identity = lend.pid > 0 ? io::identity_of(lend.pid) : "";
  if (identity.empty()) {
    return fail(ErrorKind::invalid, "pid must be that of a live process on the daemon's machine");
  }
  return call.pass_on(core::Lend{lend.pid, std::move(identity)});
}

}  // namespace berth::daemon
