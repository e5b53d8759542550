// What berth knows of one agent besides its protocol and its home. Each is in that agent's folder.
#pragma once

#include <string>
#include <vector>

#include "agents/agents.h"
#include "agents/project.h"

namespace berth::daemon {

struct Descriptor {
  std::string name;
  api::Protocol protocol = api::Protocol::acp;
  std::vector<std::string> command;
  std::string other_program;  // Serves where the command's own is not installed.
  std::string package;        // On npm.
  std::string sign_in;

  std::vector<std::string> home_variables;  // Each names an account's home.
  // They would sign it in as somebody else. A leading * stands for any start.
  std::vector<std::string> credential_variables;
  std::string misleading_variable;  // It is never inherited.
  std::string provider_variable;    // With it set, signing in would not help.

  bool has_uuids = false;      // As its conversations' ids, though it would take other names too.
  bool has_remote_ui = false;  // Its terminal UI can be a client of `berth app-server`.
  // What its terminal UI needs in order to keep to the session's setup.
  io::Environment (*variables_for_ui)(const adapters::Launch& launch) = nullptr;
  // For an agent that resumes a conversation only in the folder under which it is filed.
  Result<> (*refile)(const Program& program, const std::string& conversation) = nullptr;

  std::vector<std::string> sign_in_paths;  // Where it keeps that without an account.
  std::string sandbox;                     // What enforces one, and how far. Empty if nothing does.
  // Fails if it could not keep to the launch's sandbox.
  Result<> (*confine)(Program& program, adapters::Launch& launch) = nullptr;

  std::vector<std::string> trusted_files;  // What it loads from a folder, or from one above it.
  bool (*trusts)(const Program& program, const Project& project) = nullptr;
  void (*keep_to)(const api::Trust& trust, Program& program, adapters::Launch& launch) = nullptr;
  // Whether one of those files has plugins that it would run all the same.
  bool (*runs_regardless)(const std::string& path) = nullptr;
};

Descriptor describe_claude();
Descriptor describe_codex();
Descriptor describe_copilot();
// Any agent that speaks ACP, and then those of them that berth knows.
Descriptor describe_acp();
Descriptor describe_builtin();
Descriptor describe_gemini();
Descriptor describe_opencode();

}  // namespace berth::daemon
