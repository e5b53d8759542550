// The rule/ methods.
#include "agents/rules.h"

#include "calls/handlers.h"
#include "io/file.h"
#include "jobs/shell.h"

namespace berth::daemon {

Result<api::RuleList> handle(const Call& call, const api::ListRules& list) {
  if (call.hosted != nullptr)
    return api::RuleList{call.hosted->state().rules, core::grants_in(call.hosted->state().asks)};
  if (!list.cwd.starts_with('/')) return fail(ErrorKind::invalid, "cwd must be an absolute path");
  return rules_at(call.context.paths, list.cwd, list.env);
}

Result<> handle(const Call& call, const api::CheckRules& check) {
  const auto listed = handle(call, static_cast<const api::ListRules&>(check));
  BERTH_TRY(listed);
  const core::Matter matter{
      check.command,
      io::real_path(call.hosted != nullptr ? call.hosted->state().settings.cwd : check.cwd)};
  return call.after(
      Lane::read,
      [matter, list = *listed](const std::stop_token& stop) -> Result<api::Ruling> {
        api::Ruling ruling = core::judge(list.rules, matter, read_script(matter.command, stop));
        ruling.notice = list.notice;
        return ruling;
      },
      [](const Call& later, const api::Ruling& ruling) { return later.reply(ruling); });
}

}  // namespace berth::daemon
