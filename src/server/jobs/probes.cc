#include "jobs/probes.h"

#include <fmt/format.h>

#include "adapters/translate.h"
#include "base/text.h"
#include "io/file.h"
#include "io/system.h"

namespace berth::daemon {

api::AgentDescription describe(const std::string& agent, const Findings& findings) {
  const core::Ready ready =
      findings.ready.value_or(core::Ready{.capabilities = findings.introduced.capabilities});
  std::vector<core::Model> models = findings.models;
  if (models.empty() && !ready.model.empty()) models.push_back({ready.model});
  return {agent,
          api::or_null(findings.introduced.version),
          ready.capabilities,
          ready.modes,
          api::or_null(ready.model),
          models,
          findings.problem ? core::fit_note(findings.problem->message) : ""};
}

Result<> Probes::start(const std::string& op, Program program, adapters::Launch launch,
                       Conclude conclude) {
  if (probes_.size() == kMaxProbes) {
    return fail(
        ErrorKind::busy,
        fmt::format("{} agents are being described already; retry in a moment", kMaxProbes));
  }
  if (!program.home.empty()) BERTH_TRY(io::make_folder(program.home));
  auto adapter = adapters::make_adapter(program.protocol);
  BERTH_TRY(adapter);
  adapters::Output out;
  launch.cwd = program.agent.cwd;
  launch.nonce = io::random_uuid();
  launch.setup.env = program.agent.environment;
  for (std::string& argument : (*adapter)->start(launch, out)) {
    program.agent.argv.push_back(std::move(argument));
  }
  // Every pass polls every probe, so waking the loop is all that a callback has to do.
  auto tether = std::make_unique<Tether>(context_, io::random_uuid() + ".0", 0, [] {});
  tether->launch(program.agent);
  const rpc::Framer framer(adapters::framing_of(program.protocol));
  Probe& probe = probes_.emplace_back(Probe{.op = op,
                                            .program = std::move(program),
                                            .adapter = std::move(*adapter),
                                            .tether = std::move(tether),
                                            .framer = framer,
                                            .deadline = context_.now.steady + core::kLaunchTimeout,
                                            .conclude = std::move(conclude)});
  take(probe, out);
  return {};
}

std::vector<core::Reply> Probes::poll() {
  std::vector<core::Reply> replies;
  probes_.remove_if([&](Probe& probe) {
    if (!advance(probe)) return false;
    replies.push_back({probe.op, probe.conclude(probe.findings)});
    return true;
  });
  return replies;
}

std::optional<Millis> Probes::deadline() const {
  std::optional<Millis> next;
  for (const Probe& probe : probes_) {
    next = earliest(earliest(next, probe.deadline), probe.tether->deadline());
  }
  return next;
}

bool Probes::advance(Probe& probe) {
  const Tether::News news = probe.tether->poll();
  probe.framer.append(news.output);
  while (const auto frame = probe.framer.next()) {
    adapters::Output out;
    if (const auto json = parse_json(frame->text); json && !probe.is_ending) {
      probe.adapter->decode(*json, out);
    }
    take(probe, out);
  }
  if (news.gone) {
    end(probe, Error{ErrorKind::agent,
                     fmt::format("it ended before it was ready: {}", trim(news.gone->stderr))});
    probe.tether->release();
    return true;
  }
  if (probe.deadline <= context_.now.steady || probe.tether->is_outbox_full()) {
    if (probe.is_ending) probe.tether->sweep();
    end(probe, Error{ErrorKind::agent,
                     fmt::format("it was not ready after {} s", core::kLaunchTimeout / 1000)});
    probe.deadline = context_.now.steady + core::kEndTreeTimeout;
  }
  probe.tether->acknowledge(probe.framer.position().offset, false);
  probe.tether->flush();
  return false;
}

void Probes::take(Probe& probe, adapters::Output& out) {
  const rpc::Framing framing = adapters::framing_of(probe.program.protocol);
  for (const Object& frame : out.frames) {
    probe.tether->write({++probe.writes, rpc::frame(framing, print_json(frame))});
  }
  Findings& findings = probe.findings;
  for (core::Report& report : out.reports) {
    if (const auto* introduced = std::get_if<core::Introduced>(&report)) {
      findings.introduced = *introduced;
    } else if (const auto* models = std::get_if<core::ModelsListed>(&report)) {
      findings.models = models->models;
    } else if (const auto* listed = std::get_if<core::ConversationsListed>(&report)) {
      findings.conversations = listed->conversations;
      end(probe, std::nullopt);
    } else if (const auto* ready = std::get_if<core::Ready>(&report)) {
      findings.ready = *ready;
      end(probe, std::nullopt);
    } else if (auto* failed = std::get_if<core::LaunchFailed>(&report)) {
      adapters::add_sign_in(failed->fault, probe.program.sign_in);
      end(probe, Error{failed->kind, failed->fault.message});
    }
  }
}

void Probes::end(Probe& probe, std::optional<Error> problem) {
  if (std::exchange(probe.is_ending, true)) return;
  probe.findings.problem = std::move(problem);
  probe.deadline = context_.now.steady + core::kEndTreeTimeout;
  probe.tether->end_tree();
}

}  // namespace berth::daemon
