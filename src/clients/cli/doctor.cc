#include "cli/doctor.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/codec.h"
#include "base/text.h"
#include "cli/session_commands.h"
#include "config/config.h"
#include "io/disk.h"
#include "io/file.h"
#include "io/identity.h"

namespace berth::cli {

BOOST_DESCRIBE_STRUCT(Finding, (), (check, status, detail, remedy))

namespace {

constexpr std::uintmax_t kLowDiskBytes = 500 * kMiB;
constexpr std::uintmax_t kFullDiskBytes = 10 * kMiB;
constexpr std::size_t kMaxFailureBytes = 64 * kKiB;

// berth's errors put their remedy after the last semicolon.
Finding finding_from(std::string check, std::string status, std::string_view message,
                     std::string_view remedy) {
  const std::size_t at = message.rfind("; ");
  if (at != std::string_view::npos) remedy = message.substr(at + 2);
  return {std::move(check), std::move(status), std::string(message.substr(0, at)),
          std::string(remedy)};
}

Finding check_config(const io::Paths& paths) {
  const auto config = read_config(paths);
  if (!config)
    return {"config", "problem", config.error().message,
            "correct that line; no agent can launch until then"};
  return {"config", "ok", io::exists(paths.config) ? paths.config : "none, which is fine"};
}

Finding check_permissions(const io::Paths& paths) {
  struct Rule {
    std::string path;
    mode_t forbidden;
    const char* risk;
    const char* mode;
  };
  for (const Rule& rule : {Rule{paths.state, S_IRWXG | S_IRWXO, "open", "700"},
                           Rule{paths.journal(), S_IRWXG | S_IRWXO, "open", "600"},
                           Rule{paths.config, S_IWGRP | S_IWOTH, "change", "600"}}) {
    struct stat facts{};
    if (::stat(rule.path.c_str(), &facts) != 0) continue;
    if (facts.st_uid != ::geteuid() && rule.path != paths.config) {
      return {"permissions", "problem", rule.path + " belongs to another user",
              "run: sudo chown -R $USER " + paths.state};
    }
    if ((facts.st_mode & rule.forbidden) != 0) {
      return {"permissions", "problem", fmt::format("other users can {} {}", rule.risk, rule.path),
              fmt::format("run: chmod {} {}", rule.mode, rule.path)};
    }
  }
  return {"permissions", "ok", "only you can open " + paths.state};
}

Finding check_disk(const io::Paths& paths) {
  std::error_code error;
  const std::uintmax_t free = std::filesystem::space(paths.state, error).available;
  if (error)
    return {"disk", "problem", fmt::format("{}: {}", paths.state, error.message()),
            "set BERTH_HOME to a folder that you can write"};
  const std::string detail = fmt::format("{} MiB free", free / kMiB);
  if (free >= kLowDiskBytes) return {"disk", "ok", detail};
  return {"disk", free < kFullDiskBytes ? "problem" : "warning", detail,
          "make room, as with `berth prune --older-than 30d`"};
}

Finding check_notifications(const io::Paths& paths) {
  const auto failure = io::read_file(paths.notify_failure(), kMaxFailureBytes);
  if (!failure || read_config(paths).value_or(Config{}).notify.empty())
    return {"notifications", "ok", "none has failed"};
  return {"notifications", "problem", "[notify]: " + *failure,
          "correct it in " + paths.config + "; this stays until one works"};
}

void check_agents(Context& context, std::vector<Finding>& findings) {
  const auto agents = describe_agents(context);
  if (!agents)
    return findings.push_back(
        finding_from("agents", "problem", agents.error().message, "correct the config"));
  bool has_one = false;
  for (const View agent : *agents) {
    const std::string name = "agent " + agent["agent"].string();
    has_one = has_one || !agent["problem"];
    findings.push_back(agent["problem"]
                           ? finding_from(name, "warning", agent["problem"].text(),
                                          "run it by itself, to see what it lacks")
                           : Finding{name, "ok", "ready " + agent["version"].string()});
  }
  if (!has_one)
    findings.push_back({"agents", "warning", "none is ready", "follow one of the remedies above"});
}

// Those that no open session has.
void check_worktrees(Context& context, const io::Paths& paths, std::vector<Finding>& findings) {
  const std::vector<std::string> names = io::list_folder(paths.worktrees());
  if (names.empty()) return;
  const auto listed = context.call("session/list", {{"all", true}});
  if (!listed) return;
  std::map<std::string, View> owners;
  for (const View session : View(*listed)["sessions"].items()) {
    const auto add = [&](View folder) {
      owners.emplace(std::filesystem::path(folder.text()).filename(), session);
    };
    add(session["worktree"]["folder"]);
    std::ranges::for_each(session["worktree"]["otherFolders"].items(), add);
  }
  for (const std::string& name : names) {
    const std::string folder = paths.worktrees() + "/" + name;
    const auto owner = owners.find(name);
    if (owner == owners.end()) {
      findings.push_back(
          {"worktree", "warning", folder + " is kept, and its session is removed",
           fmt::format("save what matters, then run: git -C '{0}' worktree remove --force '{0}'",
                       folder)});
    } else if (const View session = owner->second; session["status"].text() == "closed") {
      findings.push_back({"worktree", "warning",
                          fmt::format("{} is kept: {}", folder, session["worktree"]["kept"].text()),
                          fmt::format("save what matters, then run: berth close {} --discard",
                                      session["number"].integer().value_or(0))});
    }
  }
}

std::vector<Finding> examine(Context& context, const io::Paths& paths) {
  // Starting the daemon makes its folder.
  const auto hello = context.call("hello");
  std::vector<Finding> findings{check_config(paths), check_permissions(paths), check_disk(paths),
                                check_file_system(paths.state, io::file_system_of(paths.state))};
  const auto sound = hello.and_then([&](const Json&) { return context.call("journal/check"); });
  findings.push_back(
      sound ? Finding{"journal", "ok", paths.journal()}
            : finding_from("journal", "problem", sound.error().message, "see " + paths.log()));
  if (!hello) return findings;
  const std::string version = View(*hello)["version"].string();
  findings.push_back(version == BERTH_VERSION
                         ? Finding{"daemon", "ok", "version " + version}
                         : Finding{"daemon", "warning",
                                   "it is version " + version + ", and berth is " BERTH_VERSION,
                                   "run: berth daemon restart"});
  findings.push_back(
      check_logout(client::look_at_login(),
                   io::cgroup_of(static_cast<int>(View(*hello)["pid"].integer().value_or(0)))));
  findings.push_back(check_notifications(paths));
  check_worktrees(context, paths, findings);
  check_agents(context, findings);
  return findings;
}

Result<Exit> run_doctor(Context& context) {
  BERTH_TRY(context.paths());
  const std::vector<Finding> findings = examine(context, *context.paths());
  const Style& style = context.style();
  std::string text;
  for (const Finding& one : findings) {
    const Ink ink = one.status == "ok"        ? Ink::green
                    : one.status == "warning" ? Ink::yellow
                                              : Ink::red;
    text += fmt::format("{} {}: {}\n", style.paint(ink, fmt::format("{:7}", one.status)),
                        style.paint(Ink::bold, one_line(one.check)), one_line(trim(one.detail)));
    if (!one.remedy.empty()) text += fmt::format("{:7} Remedy: {}\n", "", one_line(one.remedy));
  }
  context.report(encode(findings), text);
  return std::ranges::count(findings, "problem", &Finding::status) > 0 ? Exit::failed : Exit::done;
}

}  // namespace

Finding check_file_system(const std::string& folder, std::uint32_t kind) {
  const std::string_view name = io::network_file_system(kind);
  if (name.empty()) return {"file system", "ok", "no network file system that berth knows"};
  return {
      "file system", "problem",
      fmt::format("{} is on {}, and the journal is safe only on a disk of one host", folder, name),
      "set XDG_STATE_HOME or BERTH_HOME to a folder on a local disk"};
}

Finding check_logout(const client::Login& login, std::string_view cgroup) {
  const std::string move =
      "run: loginctl enable-linger; berth daemon restart; berth relaunch --all";
  if (!login.has_logind) return {"logout", "ok", "there is no systemd-logind to end the keepers"};
  const bool is_managed = contains(cgroup, "/user@");
  if (is_managed && !contains(cgroup, "/berth.service") && !contains(cgroup, "/berth.slice")) {
    return {"logout", "warning",
            "the daemon runs in another program's systemd unit, and the keepers end with that",
            move};
  }
  if (is_managed && !login.lingers) {
    return {"logout", "warning", "your last logout would end the keepers",
            "run: loginctl enable-linger"};
  }
  if (!is_managed && login.kills_processes && contains(cgroup, "/session-")) {
    return {"logout", "warning", "logging out would end the keepers, since KillUserProcesses is on",
            move};
  }
  return {"logout", "ok", "the keepers outlast it"};
}

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check the installation, and say how to mend it",
          .details =
              "It exits with 1 if it finds a problem. A warning, such as a missing agent, is none.",
          .examples = {{"berth doctor", "Starts each agent for a moment"}},
          .run = run_doctor};
}

}  // namespace berth::cli
