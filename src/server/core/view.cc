#include "core/view.h"

#include <fmt/format.h>

namespace berth::core {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : encode(text); }

Object describe(const Intent& intent) {
  Object view;
  if (intent.model) view["model"] = *intent.model;
  if (intent.account) view["account"] = intent.account->empty() ? "default" : *intent.account;
  if (intent.relaunch) view["relaunch"] = true;
  return view;
}

}  // namespace

// Every capability is listed, since a missing one would read as unknown.
Object describe(const Capabilities& capabilities) {
  Object all(boost::mp11::mp_size<codec::Members<Capabilities>>::value);
  boost::mp11::mp_for_each<codec::Members<Capabilities>>(
      [&](auto member) { all[codec::key_for(member)] = capabilities.*member.pointer; });
  return all;
}

Settings settings_to_launch(const State& state) {
  Settings settings = state.settings;
  if (!state.model.empty()) settings.model = state.model;
  if (state.intent && state.intent->stage == Stage::launching) {
    settings.model = state.intent->model.value_or(settings.model);
    settings.account = state.intent->account.value_or(settings.account);
  }
  return settings;
}

Status status_of(const State& state) {
  switch (state.life) {
    case Life::closed:
    case Life::deleted: return Status::closed;
    case Life::closing:
    case Life::deleting: return Status::stopping;
    case Life::creating: return Status::starting;
    case Life::restoring: return Status::relaunching;
    case Life::open: break;
  }
  const Process& process = state.process;
  if (state.loan) return Status::external;
  if (state.intent && state.intent->stage > Stage::asked) return Status::relaunching;
  if (state.turn && state.turn->stop) return Status::stopping;
  if (!state.asks.open.empty()) return Status::asking;
  const bool needs_the_next =
      process.phase == Phase::ending && !(process.was_ready && process.failure);
  if (process.phase == Phase::launching || (state.turn && needs_the_next)) {
    return Status::relaunching;
  }
  if (state.turn) return Status::working;
  const bool has_process = process.phase != Phase::none && process.phase != Phase::ending;
  return has_process ? Status::idle : Status::parked;
}

Summary summary_of(const State& state) {
  const Status status = status_of(state);
  return {.status = status,
          .reason = status == Status::parked ? state.process.reason : "",
          .generation = state.generation,
          .conversation = state.conversation,
          .model = state.model.empty() ? state.settings.model : state.model,
          .account = state.settings.account,
          .title = state.settings.title.empty() ? state.own_title : state.settings.title};
}

Object describe(const Summary& summary) {
  return {{"status", name_of(summary.status)}, {"reason", or_null(summary.reason)},
          {"generation", summary.generation},  {"conversation", or_null(summary.conversation)},
          {"model", or_null(summary.model)},   {"account", or_null(summary.account)},
          {"title", or_null(summary.title)}};
}

Object describe(const State& state, const Queue& queue) {
  const Settings& settings = state.settings;
  Object view{{"id", state.id},
              {"number", state.number},
              {"name", or_null(settings.name)},
              {"agent", settings.agent},
              {"cwd", settings.cwd}};
  merge(view, describe(summary_of(state)));
  view["turn"] = state.turn ? encode(state.turn->id) : Json();
  view["asks"] = state.asks.open.size();
  view["queued"] = queue.count(MessageState::queued);
  view["held"] = queue.count(MessageState::held);
  view["lastOutcome"] = encode(state.last_outcome);
  view["lastError"] = encode(state.last_error);
  view["limits"] = encode(state.limits);
  view["capabilities"] = describe(state.capabilities);
  view["modes"] = encode(state.modes);
  view["effort"] = or_null(settings.effort);
  view["approvals"] = name_of(settings.approvals);
  view["latest"] = or_null(state.latest);
  view["unread"] = state.unread;
  view["worktree"] = nullptr;
  if (const auto& own = state.worktree)
    view["worktree"] = Object{{"branch", own->branch}, {"kept", or_null(own->kept)}};
  view["relay"] = settings.relay;
  view["askTimeout"] = encode(settings.ask_timeout);
  view["metadata"] = encode(settings.metadata);
  view["parent"] = or_null(state.parent);
  view["pending"] = state.intent ? Json(describe(*state.intent)) : Json();
  view["launchKey"] = or_null(state.launch_key);
  view["created"] = state.created;
  view["changed"] = state.changed;
  return view;
}

Object describe(const State& state, const Ask& ask) {
  Object view{{"session", state.id},
              {"number", state.number},
              {"name", or_null(state.settings.name)},
              {"generation", state.generation},
              {"turn", ask.turn},
              {"time", ask.time}};
  merge(view, ask.data);
  return view;
}

Result<> check_generation(const State& state, std::optional<std::int64_t> expected) {
  if (!expected || *expected == state.generation) return {};
  return fail(ErrorKind::stale,
              fmt::format("{} is at generation {}, not {}; look at it again, then retry",
                          label_of(state), state.generation, *expected));
}

std::string label_of(const State& state) { return fmt::format("session {}", state.number); }

}  // namespace berth::core
