// The trust/ methods.
#include "agents/trust.h"

#include "calls/handlers.h"
#include "calls/params.h"
#include "keeper/tree.h"

namespace berth::daemon {

Result<api::Trust> handle(const Call& call, const api::GetTrust& whereabouts) {
  const auto program = find_agent(call.context.paths, settings_of(whereabouts), whereabouts.env);
  BERTH_TRY(program);
  return trust_in(call.context.paths, *program);
}

Result<> handle(const Call& call, const api::SetTrust& set) {
  if (set.trusted &&
      keeper::Tree(call.context.paths.state, "none").is_an_agents(call.client->pid())) {
    return fail(ErrorKind::conflict,
                "an agent cannot give trust; run `berth trust` in a terminal of your own");
  }
  const auto folder = set_trust(call.context.paths, set);
  BERTH_TRY(folder);
  return call.reply(*folder);
}

Result<api::TrustList> handle(const Call& call, api::ListTrust) {
  return api::TrustList{list_trust(call.context.paths)};
}

}  // namespace berth::daemon
