#include "agents/rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "agents/project.h"
#include "agents/trust.h"
#include "io/file.h"

namespace berth::daemon {

Result<api::RuleList> rules_at(const io::Paths& paths, const std::string& cwd,
                               const io::Environment& environment) {
  const auto config = read_config(paths);
  BERTH_TRY(config);
  api::RuleList list;
  const auto add = [&](const std::vector<api::Rule>& rules, const char* file,
                       const std::string& folder, bool may_allow) {
    for (api::Rule rule : rules) {
      rule.file = file;
      const auto home = environment.find("HOME");
      if (!rule.path.empty())
        rule.folder = io::real_path(
            rule.path.starts_with("~/") && home != environment.end() ? home->second : folder);
      if ((may_allow || rule.decision != api::Approvals::allow) &&
          std::ranges::count(list.rules, rule) == 0)
        list.rules.push_back(std::move(rule));
    }
  };
  add(config->rules, "config.toml", cwd, true);
  const Project project = project_of(cwd);
  if (project.top.empty()) return list;
  const auto own = read_commands(project.top);
  BERTH_TRY(own);
  const bool has_allowing =
      std::ranges::count(own->rules, api::Approvals::allow, &api::Rule::decision) > 0;
  const bool is_trusted = has_allowing && may_run(paths, cwd, *own).value_or(false);
  add(own->rules, kCommandsFile, project.top, is_trusted);
  // An agent may edit its own copy, so what restricts it also holds from these.
  add(read_commands(project.root).value_or(api::Commands{}).rules, kCommandsFile, project.top,
      false);
  add(trusted_rules(paths, project.root), kCommandsFile, project.top, false);
  if (has_allowing && !is_trusted) {
    list.notice = fmt::format(
        "The rules in {} that allow are left out. To use them, run `berth trust {}`, and relaunch.",
        kCommandsFile, project.top);
  }
  return list;
}

}  // namespace berth::daemon
