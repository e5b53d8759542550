#include "agents/trust.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "agents/descriptor.h"
#include "base/ids.h"
#include "base/text.h"
#include "io/file.h"

namespace berth::daemon {
namespace {

using api::TrustedBy;
using Path = std::filesystem::path;

std::vector<std::string> files_for(const Program& program) {
  const std::string home = io::real_path(program.variable("HOME"));
  std::vector<std::string> files;
  for (const Path& folder : upwards_from(program.agent.cwd)) {
    for (const std::string_view name : program.descriptor->trusted_files) {
      // There the agent's folder is the user's own.
      if (folder == home && (contains(name, "/") || io::is_folder(folder / name))) continue;
      const std::string file = (folder / name).lexically_normal();
      if (io::exists(file) && std::ranges::count(files, file) == 0) files.push_back(file);
    }
  }
  return files;
}

std::string record_of(const io::Paths& paths, const std::string& root) {
  return fmt::format("{}/{}.json", paths.trust(), fingerprint(root));
}

// Branches of one repository may have different commands at one time.
constexpr std::size_t kMaxTrustedCommands = 16;

struct TrustRecord : api::TrustedFolder {
  std::vector<std::string> fingerprints;  // Of the commands that were trusted, the newest last.
};
BOOST_DESCRIBE_STRUCT(TrustRecord, (api::TrustedFolder), (fingerprints))

std::string fingerprint_of(const api::Commands& commands) {
  return fingerprint(print_json(encode(commands)));
}

Result<TrustRecord> read_record(const std::string& path) {
  return io::read_file(path, kMaxAgentConfigBytes).and_then(parse_as<TrustRecord>);
}

}  // namespace

api::Trust trust_in(const io::Paths& paths, const Program& program) {
  const Project project = project_of(program.agent.cwd);
  const auto record = read_record(record_of(paths, project.root));
  api::Trust trust{.folder = project.root, .declined = record && !record->trusted};
  trust.files = files_for(program);
  trust.repository = !project.top.empty();
  if (const auto commands = commands_at(program.agent.cwd);
      commands && commands->needs_trust() &&
      !may_run(paths, program.agent.cwd, *commands).value_or(false))
    trust.commands = *commands;
  const auto trusts = program.descriptor->trusts;
  if (record && record->trusted) {
    trust.by = TrustedBy::berth;
  } else if (trusts != nullptr && trusts(program, project)) {
    trust.by = TrustedBy::agent;
  }
  return trust;
}

Result<> check_trust(const api::Trust& trust, const Program& program) {
  const Descriptor& agent = *program.descriptor;
  if (trust.by != TrustedBy::nobody || agent.runs_regardless == nullptr) return {};
  const auto found = std::ranges::find_if(trust.files, agent.runs_regardless);
  if (found == trust.files.end()) return {};
  return fail(ErrorKind::unsupported,
              fmt::format("{} is not trusted, and {} cannot leave out the plugins of {}; run "
                          "`berth trust` in that folder, or use another agent",
                          trust.folder, agent.name, *found));
}

void apply_trust(const api::Trust& trust, Program& program, adapters::Launch& launch) {
  if (const auto keep_to = program.descriptor->keep_to) keep_to(trust, program, launch);
  if (trust.by != TrustedBy::nobody || trust.files.empty()) return;
  launch.notice = fmt::format(
      "{} is not trusted, so the agent runs without the hooks, servers and settings of {}. To use "
      "them, run `berth trust` in that folder, and relaunch the session.",
      trust.folder, fmt::join(trust.files, ", "));
}

Result<api::Commands> commands_at(const std::string& cwd) {
  const Project project = project_of(cwd);
  return project.top.empty() ? api::Commands{} : read_commands(project.top);
}

Result<bool> may_run(const io::Paths& paths, const std::string& folder,
                     const api::Commands& commands) {
  const std::string root = project_of(folder).root;
  const auto record = read_record(record_of(paths, root));
  if (record && !record->trusted) return false;
  const std::string wanted = fingerprint_of(commands);
  if (record && std::ranges::count(record->fingerprints, wanted) > 0) return true;
  const bool is_roots = read_commands(root).map(fingerprint_of) == wanted;
  return fail(
      ErrorKind::conflict,
      fmt::format("the commands in {} {}; run `berth trust {}`, which shows them", kCommandsFile,
                  record && !record->fingerprints.empty() ? "have changed since you trusted them"
                                                          : "are not trusted",
                  is_roots ? root : folder));
}

std::vector<api::Rule> trusted_rules(const io::Paths& paths, const std::string& root) {
  const auto record = read_record(record_of(paths, root));
  return record && record->commands ? record->commands->rules : std::vector<api::Rule>();
}

Result<api::TrustedFolder> set_trust(const io::Paths& paths, const api::SetTrust& set) {
  const std::string& cwd = set.cwd;
  // Trust can be taken back from a folder that is gone, since another may take its place.
  if (!cwd.starts_with('/') || cwd.find('\0') != std::string::npos ||
      (!io::is_folder(cwd) && !io::exists(record_of(paths, cwd)))) {
    return not_found("folder",
                     fmt::format("there is no folder \"{}\"; give the absolute path of one",
                                 headline(cwd, kMaxQuotedBytes)));
  }
  TrustRecord record{{io::is_folder(cwd) ? project_of(cwd).root : cwd, set.trusted}};
  const std::string path = record_of(paths, record.folder);
  const auto commands = set.trusted && io::is_folder(cwd) ? commands_at(cwd) : api::Commands{};
  BERTH_TRY(commands);
  const std::string newest = fingerprint_of(*commands);
  if (set.trusted && set.commands && fingerprint_of(*set.commands) != newest)
    return fail(ErrorKind::stale,
                fmt::format("{} has changed since it was shown; run `berth trust`", kCommandsFile));
  if (set.trusted) record.fingerprints = read_record(path).value_or(record).fingerprints;
  if (!commands->empty()) {
    record.commands = *commands;
    std::erase(record.fingerprints, newest);
    if (record.fingerprints.size() >= kMaxTrustedCommands)
      record.fingerprints.erase(record.fingerprints.begin());
    record.fingerprints.push_back(newest);
  }
  BERTH_TRY(io::make_folder(paths.trust()));
  BERTH_TRY(io::write_file(path, print_json(encode(record))));
  return static_cast<const api::TrustedFolder&>(record);
}

std::vector<api::TrustedFolder> list_trust(const io::Paths& paths) {
  std::vector<api::TrustedFolder> folders;
  for (const std::string& name : io::list_folder(paths.trust())) {
    auto record = read_record(paths.trust() + "/" + name);
    if (record && name.ends_with(".json"))
      folders.push_back(static_cast<const api::TrustedFolder&>(*record));
  }
  std::ranges::sort(folders, {}, &api::TrustedFolder::folder);
  return folders;
}

}  // namespace berth::daemon
