// A probe starts an agent, notes what it says of itself, and ends it. It belongs to no session and
// stores nothing: if the daemon dies, the next one sweeps its keeper away as a stray.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agents/agents.h"
#include "keepers/tether.h"

namespace berth::daemon {

inline constexpr std::size_t kMaxProbes = 32;

struct Findings {
  core::Introduced introduced;
  std::optional<core::Ready> ready;
  std::vector<core::Model> models;
  std::vector<core::Adoptable> conversations;
  std::optional<Error> problem;
};

api::AgentDescription describe(const std::string& agent, const Findings& findings);

class Probes {
 public:
  explicit Probes(Context& context) : context_(context) {}

  using Conclude = std::function<Result<Object>(const Findings&)>;

  // `launch` need only say what is to be listed. `conclude` makes the reply to `op`.
  Result<> start(const std::string& op, Program program, adapters::Launch launch,
                 Conclude conclude);

  // The replies of those whose process has ended.
  std::vector<core::Reply> poll();
  std::optional<Millis> deadline() const;

 private:
  struct Probe {
    std::string op;
    Program program;
    std::unique_ptr<adapters::Adapter> adapter;
    std::unique_ptr<Tether> tether;
    rpc::Framer framer;
    std::uint64_t writes = 0;
    Millis deadline = 0;
    bool is_ending = false;
    Conclude conclude;
    Findings findings;
  };

  // Whether its process has ended.
  bool advance(Probe& probe);
  void take(Probe& probe, adapters::Output& out);
  void end(Probe& probe, std::optional<Error> problem);

  Context& context_;
  std::list<Probe> probes_;
};

}  // namespace berth::daemon
