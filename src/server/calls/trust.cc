// The trust/ methods.
#include "agents/trust.h"

#include "calls/handlers.h"
#include "calls/params.h"

namespace berth::daemon {

Result<api::Trust> handle(const Call& call, const api::GetTrust& whereabouts) {
  const auto program = find_agent(call.context.paths, settings_of(whereabouts), whereabouts.env);
  BERTH_TRY(program);
  return trust_in(call.context.paths, *program);
}

Result<> handle(const Call& call, const api::SetTrust& set) {
  const auto folder = set_trust(call.context.paths, set);
  BERTH_TRY(folder);
  return call.reply(*folder);
}

Result<api::TrustList> handle(const Call& call, api::ListTrust) {
  return api::TrustList{list_trust(call.context.paths)};
}

}  // namespace berth::daemon
