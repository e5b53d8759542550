#include "jobs/probe.h"

#include <fmt/format.h>

#include "adapters/faults.h"
#include "agents/trust.h"
#include "base/text.h"
#include "io/file.h"
#include "io/system.h"
#include "keepers/tether.h"

namespace berth::daemon {
namespace {

// The rest of a list is left out.
constexpr std::size_t kMaxListedEntries = 100'000;

template <class Entry>
void add_page(std::vector<Entry>& all, const std::vector<Entry>& page) {
  for (const Entry& entry : page) {
    if (all.size() < kMaxListedEntries) all.push_back(entry);
  }
}

class Probe {
 public:
  Probe(Reactor& reactor, Program program, std::unique_ptr<adapters::Adapter> adapter)
      : reactor_(reactor),
        program_(std::move(program)),
        adapter_(std::move(adapter)),
        tether_(reactor, io::random_uuid() + ".0", 0, [] {}),
        framer_(adapters::framing_of(program_.protocol)),
        deadline_(reactor.now.steady + core::kLaunchTimeout) {}

  void start(adapters::Launch launch);
  // Whether its process has ended.
  bool advance();
  std::optional<Millis> deadline() const { return earliest(deadline_, tether_.deadline()); }
  void abandon() { keeper::sweep(reactor_.paths, tether_.name()); }

  Findings findings;

 private:
  void take(adapters::Output& out);
  void end(std::optional<Error> problem);

  Reactor& reactor_;
  Program program_;
  std::unique_ptr<adapters::Adapter> adapter_;
  Tether tether_;
  rpc::Framer framer_;
  Millis deadline_;
  std::uint64_t writes_ = 0;
  bool is_ending_ = false;
};

void Probe::start(adapters::Launch launch) {
  adapters::Output out;
  launch.cwd = program_.agent.cwd;
  launch.nonce = io::random_uuid();
  // Agents also look in the folders above their own.
  api::Trust trust = trust_in(reactor_.paths, program_);
  trust.by = api::TrustedBy::nobody;
  apply_trust(trust, program_, launch);
  launch.setup.env = program_.agent.environment;
  for (std::string& argument : adapter_->start(launch, out)) {
    program_.agent.argv.push_back(std::move(argument));
  }
  tether_.launch(program_.agent);
  take(out);
}

bool Probe::advance() {
  const Tether::News news = tether_.poll();
  framer_.append(news.output);
  while (const auto frame = framer_.next()) {
    adapters::Output out;
    if (const auto json = parse_json(frame->text); json && !is_ending_) {
      adapter_->decode(*json, out);
    }
    take(out);
  }
  if (news.gone) {
    end(Error{ErrorKind::agent,
              fmt::format("it ended before it was ready: {}", trim(news.gone->stderr))});
    tether_.release();
    return true;
  }
  if (deadline_ <= reactor_.now.steady || tether_.is_outbox_full()) {
    if (is_ending_) tether_.sweep();
    end(Error{ErrorKind::agent,
              fmt::format("it was not ready after {} s", core::kLaunchTimeout / 1000)});
    deadline_ = reactor_.now.steady + core::kEndTreeTimeout;
  }
  tether_.acknowledge(framer_.position().offset, false);
  tether_.flush();
  return false;
}

void Probe::take(adapters::Output& out) {
  const rpc::Framing framing = adapters::framing_of(program_.protocol);
  for (const Object& frame : out.frames) {
    tether_.write({++writes_, rpc::frame(framing, print_json(frame))});
  }
  for (core::Report& report : out.reports) {
    if (const auto* introduced = std::get_if<core::Introduced>(&report)) {
      findings.introduced = *introduced;
    } else if (const auto* models = std::get_if<core::ModelsListed>(&report)) {
      add_page(findings.models, models->models);
    } else if (const auto* listed = std::get_if<core::ConversationsListed>(&report)) {
      add_page(findings.conversations, listed->conversations);
      if (!listed->has_more) end(std::nullopt);
    } else if (const auto* ready = std::get_if<core::Ready>(&report)) {
      findings.ready = *ready;
      end(std::nullopt);
    } else if (auto* failed = std::get_if<core::LaunchFailed>(&report)) {
      adapters::add_sign_in(failed->fault, program_.sign_in);
      end(Error{failed->kind, failed->fault.message});
    }
  }
}

void Probe::end(std::optional<Error> problem) {
  if (std::exchange(is_ending_, true)) return;
  findings.problem = std::move(problem);
  deadline_ = reactor_.now.steady + core::kEndTreeTimeout;
  tether_.end_tree();
}

}  // namespace

Result<Findings> probe(const io::Paths& paths, Program program, adapters::Launch launch,
                       const std::stop_token& stop) {
  if (!program.home.empty()) BERTH_TRY(io::make_folder(program.home));
  auto adapter = adapters::make_adapter(program.protocol);
  BERTH_TRY(adapter);
  io::Loop loop;
  io::Alarm alarm(loop, io::Alarm::Clock::steady);
  const std::stop_callback on_stop(stop, [&] { loop.wake(); });
  Reactor reactor{paths, loop, io::now()};
  Probe running(reactor, std::move(program), std::move(*adapter));
  for (running.start(std::move(launch)); !running.advance(); reactor.now = io::now()) {
    if (stop.stop_requested()) {
      running.abandon();
      return fail(ErrorKind::busy, "the daemon is stopping; try again");
    }
    alarm.set(running.deadline());
    loop.run_due(true);
  }
  return std::move(running.findings);
}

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
          findings.problem ? core::fit_note(findings.problem->message) : "",
          ready.efforts};
}

}  // namespace berth::daemon
