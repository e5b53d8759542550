#include "core/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "core/host_tools.h"
#include "core/process.h"
#include "core/turn.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxLimits = 16;

Asks::Context context_of(const Machine& self, const Turn& turn) {
  return {.turn = turn.id,
          .cwd = self.state.settings.cwd,
          .now = self.now.wall,
          .approvals = self.state.settings.approvals,
          .timeout_seconds = self.state.settings.ask_timeout,
          .stopping = turn.stop || self.state.process.phase == Phase::ending,
          .rules = self.state.rules,
          .is_sandboxed = self.state.settings.is_sandboxed()};
}

}  // namespace

void note_latest(Machine& self, std::size_t first_event) {
  for (const Event& event : std::span(self.step.events).subspan(first_event)) {
    if (!event.subagent.empty() || !event.is<events::ItemStarted, events::ItemCompleted>())
      continue;
    const Json* said = event.data.if_contains(event.data.at("kind") == "text" ? "text" : "title");
    const std::string_view text = said != nullptr ? trim(View(*said).text()) : "";
    if (!text.empty()) self.state.latest = last_line_of(text);
  }
}

Fault complete_fault(const Machine& self, Fault fault) {
  fault.message = fit_note(fault.message);
  // An account takes no key from the session's environment.
  if (fault.cause == Cause::sign_in && self.state.life != Life::creating &&
      settings_to_launch(self.state).account.empty() && !contains(fault.message, kFreshEnv)) {
    if (fault.message.ends_with('.')) fault.message.pop_back();
    fault.message +=
        fmt::format(". The sign-in failed; if a key has changed, run {} where it is set",
                    remedy_of(self.state, kFreshEnv));
  }
  if ((fault.cause != Cause::quota && fault.cause != Cause::rate_limit) || fault.resets_at)
    return fault;
  for (const Limit& limit : self.state.limits) {
    if (limit.used_percent >= 100) fault.resets_at = std::max(fault.resets_at, limit.resets_at);
  }
  return fault;
}

void frame_too_large(Machine& self) {
  const Fault fault{Cause::too_large,
                    fmt::format("the agent wrote a frame larger than {} MiB, deeper than {} "
                                "levels or with too many values, which was skipped; "
                                "ask it for less output at a time",
                                kMaxFrameBytes / kMiB, kMaxFrameDepth)};
  if (self.state.process.phase == Phase::launching) {
    on(self, LaunchFailed{fault});
  } else if (self.state.turn && !self.state.turn->stop && !is_unsent(self, *self.state.turn)) {
    stop_turn(self, fault);
  } else {
    on(self, Notice{fault.message});
  }
}

void on(Machine& self, const Marked& marked) {
  if (self.state.turn) self.state.last_mark = self.state.turn->mark = fit_note(marked.mark);
}

void on(Machine& self, const ItemDelta& delta) {
  if (!delta.text.empty()) self.items.append(delta, turn_for_output(self).id);
  if (delta.kind != ItemKind::tool) conclude(self);
}

void on(Machine& self, const ItemChanged& change) {
  if (!self.items.matters(change)) return;
  // What berth does not know may be mere news from a newer agent, so it is no sign of work.
  const bool is_news = !self.state.turn && change.kind == ItemKind::other && change.status;
  self.items.change(change, is_news ? "" : turn_for_output(self).id);
  if (change.status && change.kind == ItemKind::tool) conclude(self);
}

void on(Machine& self, const AskRaised& raised) {
  Asks::Context context = context_of(self, turn_for_output(self));
  context.item = self.items.find(raised.item);
  self.asks.raise(raised, context);
}

void script_read(Machine& self, const std::string& ask, const Script& script) {
  self.last_output = self.now.steady;
  if (self.state.turn) self.asks.judge(ask, script, context_of(self, *self.state.turn));
}

void on(Machine& self, const AskWithdrawn& withdrawn) { self.asks.withdraw(withdrawn.key); }

void on(Machine& self, const Used& used) {
  if (!self.state.turn) return;
  Usage total = self.state.turn->usage.value_or(Usage{});
  total.add(used.usage);
  if (!encode_object(total).empty()) self.state.turn->usage = total;
}

void on(Machine& self, const LimitsChanged& changed) {
  std::vector<Limit> limits = self.state.limits;
  for (Limit limit : changed.limits) {
    limit.name = fit_note(limit.name);
    const auto known = std::ranges::find(limits, limit.name, &Limit::name);
    if (known != limits.end()) {
      *known = std::move(limit);
    } else if (limits.size() < kMaxLimits) {
      limits.push_back(std::move(limit));
    }
  }
  if (limits == self.state.limits) return;
  self.state.limits = std::move(limits);
  self.step.emit(events::LimitsChanged{self.state.limits});
}

void on(Machine& self, const Filled& filled) {
  Fullness context = self.state.context.value_or(Fullness{});
  if (filled.context.used_tokens > 0) context.used_tokens = filled.context.used_tokens;
  if (filled.context.limit_tokens > 0) context.limit_tokens = filled.context.limit_tokens;
  if (context.used_tokens) self.state.context = context;
}

void on(Machine& self, const Notice& notice) {
  self.step.emit(events::Notice{fit_note(notice.text), "", notice.compacted},
                 self.state.turn ? self.state.turn->id : "", notice.subagent);
}

}  // namespace berth::core
