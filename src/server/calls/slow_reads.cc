// The methods that change no session, and take too long for a pass.
#include "base/text.h"
#include "calls/handlers.h"
#include "calls/history.h"
#include "calls/params.h"
#include "core/rewind.h"
#include "jobs/probe.h"
#include "sessions/checkpointing.h"
#include "sessions/rewinding.h"

namespace berth::daemon {
namespace {

template <class Read>
Result<> read_slowly(const Call& call, Read read) {
  return call.after(Lane::read, reading_journal(call, std::move(read)),
                    [](const Call& later, const auto& reply) { return later.reply(reply); });
}

}  // namespace

Result<> handle(const Call& call, const api::DescribeAgent& whereabouts) {
  auto program = find_agent_to_probe(call.context.paths, settings_of(whereabouts), whereabouts.env);
  BERTH_TRY(program);
  return call.after(
      Lane::probe,
      [paths = call.context.paths, program = std::move(*program)](const std::stop_token& stop) {
        return probe(paths, program, {.lists_models = true}, stop);
      },
      [agent = whereabouts.agent](const Call& later, const Findings& findings) {
        return later.reply(describe(agent, findings));
      });
}

Result<> handle(const Call& call, const api::Search& search) {
  const auto find = [paths = call.context.paths, number = call.number(), search](auto& journal,
                                                                                 auto& stop) {
    return history::search(paths, journal, number, search, stop);
  };
  return call.after(Lane::read, reading_journal(call, find),
                    [](const Call& later, const api::HitList& hits) {
                      later.context.owes_indexing = true;
                      return later.reply(hits);
                    });
}

Result<> handle(const Call& call, api::ListUsage list) {
  return read_slowly(
      call, [list](auto& journal, auto& stop) { return history::usage(journal, list, stop); });
}

Result<> handle(const Call& call, const api::GetDiff& get) {
  const auto setup = call.hosted->setup();
  BERTH_TRY(setup);
  return read_slowly(
      call,
      [paths = call.context.paths, state = call.hosted->state(), env = setup->env, get](
          auto& journal, auto& stop) -> Result<api::Diff> {
        auto diff = diff_of(places_of(paths, state, {env, stop}), state, get);
        if (diff || !get.turn.empty() || !get.paths.empty() || !get.dir.empty() ||
            (diff.error().kind != ErrorKind::unsupported && diff.error().what != "program"))
          return diff;
        return history::edits(journal, state.number, stop).map([](const std::string& text) {
          return api::Diff{repair_utf8(text), api::DiffSource::edits};
        });
      });
}

Result<> handle(const Call& call, const api::PreviewRewind& preview) {
  const api::Rewind rewind{{static_cast<const api::RewindChoice&>(preview)}};
  BERTH_TRY(core::check_rewind(call.hosted->state(), rewind));
  const auto setup = call.hosted->setup();
  BERTH_TRY(setup);
  return read_slowly(call, [paths = call.context.paths, state = call.hosted->state(),
                            env = setup->env, rewind](auto& journal, auto& stop) {
    return preview_rewind(journal, places_of(paths, state, {env, stop}), state, rewind);
  });
}

Result<> handle(const Call& call, const api::BackUp& back_up) {
  return read_slowly(call, [paths = call.context.paths, path = back_up.path](auto&, auto&) {
    return history::back_up(paths, path);
  });
}

Result<> handle(const Call& call, api::CheckJournal) {
  return read_slowly(call, [](auto& journal, auto&) {
    return journal.check().map([] { return api::Nothing{}; });
  });
}

}  // namespace berth::daemon
