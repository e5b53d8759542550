// An adapter translates between one agent protocol and the core's reports and commands. It holds
// no policy, does no I/O and reads no clock. One lives as long as one agent process, across
// daemons: all that it remembers is in `save`, which only ever gains fields.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/agent.h"
#include "rpc/framer.h"

namespace berth::adapters {

using api::McpServer;
using api::Protocol;
using api::Setup;

struct Launch {
  std::string cwd;
  std::vector<std::string> added_folders;
  std::string conversation;  // To resume; empty for a new one.
  std::string origin;        // The conversation that the new one is to be a fork of.
  std::string mark;          // Where to fork it, or after which to recount; empty for all of it.
  bool adopts = false;  // Whether Recounted is wanted of an agent that can only tell it itself.
  // On a switch of account, for an agent that carries its conversation itself: the variables that
  // said where its home was.
  std::optional<std::map<std::string, std::string>> old_home;
  std::string model;
  std::string effort;
  std::string nonce;                 // A new UUID, for an adapter that has to make up ids.
  bool lists_models = false;         // Whether ModelsListed is worth an extra request.
  bool lists_conversations = false;  // Whether ConversationsListed is wanted in place of Ready.
  bool relay = false;
  std::optional<api::Confinement> sandbox;
  std::string notice;  // What the user should know of this launch.
  std::vector<core::Tool> tools;
  McpServer tool_server;  // Serves them, for an agent that has no other way.
  Setup setup;            // With the agent's whole environment.
};

struct Output {
  void report(core::Report report) { reports.push_back(std::move(report)); }
  void send(Object frame) { frames.push_back(std::move(frame)); }

  std::vector<core::Report> reports;
  std::vector<Object> frames;  // For the agent.
};

class Adapter {
 public:
  Adapter() = default;
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  virtual ~Adapter() = default;

  // Begins the handshake, which ends in Ready or LaunchFailed. Returns the arguments to append to
  // the agent's command.
  virtual std::vector<std::string> start(const Launch& launch, Output& out) = 0;

  // `frame` is any JSON at all.
  virtual void decode(View frame, Output& out) = 0;
  virtual void encode(const core::Command& command, Output& out) = 0;

  virtual Json save() const = 0;
  // Of what `save` would give.
  virtual void append_imprint(std::string& out) const = 0;
};

rpc::Framing framing_of(Protocol protocol);

// `saved` is empty for a new process.
Result<std::unique_ptr<Adapter>> make_adapter(Protocol protocol, View saved = {});

}  // namespace berth::adapters
