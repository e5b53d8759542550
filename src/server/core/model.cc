#include "core/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "core/output.h"
#include "core/turn.h"

namespace berth::core {
namespace {

constexpr std::size_t kMaxStallBytes = 500;

// A tool's output and a sub-agent's work go on while the model is away.
bool is_from_model(const Machine& self, const Report& report) {
  if (const auto* delta = std::get_if<ItemDelta>(&report))
    return delta->kind != ItemKind::tool && delta->subagent.empty();
  const auto* item = std::get_if<ItemChanged>(&report);
  return item != nullptr && item->subagent.empty() && item->kind != ItemKind::other &&
         !item->only_if_open && self.items.find(item->key) == nullptr;
}

bool awaits_model(const Machine& self, const Turn& turn) {
  const State& state = self.state;
  return state.process.phase == Phase::ready && !turn.stop && !turn.finished &&
         !turn.ends_in_silence && !is_unsent(self, turn) && state.asks.open.empty() &&
         state.host.calls.empty() && std::ranges::none_of(state.items.open, [](const Item& item) {
           return item.kind == ItemKind::tool || item.kind == ItemKind::file_change;
         });
}

bool blames_history(std::string_view message) {
  const std::string lower = to_lower(message);
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"image", "vision", "reasoning", "thinking",
                                              "signature", "encrypted", "tool_use", "tool_call",
                                              "context window", "context length", "too long"},
      [&](std::string_view word) { return contains(lower, word); });
}

}  // namespace

void on(Machine& self, const ModelChanged& changed) {
  State& state = self.state;
  // A change that berth has asked for takes effect with its answer.
  if (state.process.phase != Phase::ready || changed.model.empty() || changed.model == state.model)
    return;
  on(self, Notice{fmt::format("{} changed its model to {}.", state.settings.agent, changed.model)});
  state.model = fit_note(changed.model);
}

void on(Machine& self, const Retrying& retrying) {
  on(self, Notice{retrying.fault.message});
  if (!self.state.turn) return;
  std::optional<Stall>& stall = self.state.turn->stall;
  stall = Stall{retrying.fault.cause, headline(retrying.fault.message, kMaxStallBytes),
                stall ? stall->since : self.now.wall};
}

void note_progress(Machine& self, const Report& report) {
  if (!self.state.turn) return;
  std::optional<Stall>& stall = self.state.turn->stall;
  const bool is_output =
      std::holds_alternative<ItemDelta>(report) || std::holds_alternative<ItemChanged>(report);
  if (is_output) self.model_awaited.reset();
  if (stall && (stall->cause ? is_from_model(self, report) : is_output)) stall.reset();
}

void watch_for_silence(Machine& self) {
  std::optional<Turn>& turn = self.state.turn;
  if (!turn || !awaits_model(self, *turn)) {
    self.model_awaited.reset();
    if (turn && turn->stall && (turn->finished || !turn->stall->cause)) turn->stall.reset();
    return;
  }
  const Millis since = self.model_awaited.value_or(self.now.steady);
  self.model_awaited = since;
  if (turn->stall || self.now.steady - since < kMaxQuiet) return;
  turn->stall =
      Stall{.message = fmt::format("{} has said nothing; its model may be slow, or it may "
                                   "be retrying without telling",
                                   self.state.settings.agent),
            .since = self.now.wall - (self.now.steady - since)};
}

std::optional<Millis> silence_deadline(const Machine& self) {
  if (!self.model_awaited || !self.state.turn || self.state.turn->stall) return std::nullopt;
  // In whole seconds, so that a stream does not move the daemon's alarm with each chunk.
  return (*self.model_awaited + kMaxQuiet + 999) / 1000 * 1000;
}

void add_way_on(const Machine& self, Fault& fault) {
  const std::optional<Fault>& last = self.state.last_error;
  const bool repeats = fault.cause == Cause::model && last && last->cause == Cause::model;
  const bool is_refused = fault.cause == Cause::model || fault.cause == Cause::too_large;
  if (self.state.turns < 2 || !(repeats || (is_refused && blames_history(fault.message)))) return;
  if (fault.message.ends_with('.')) fault.message.pop_back();
  fault.message += fmt::format(
      "; if it is the history that this model refuses, choose another with `berth set {0} --model "
      "M`, or go on from berth's log with `berth relaunch {0} --from-log`",
      self.state.number);
}

}  // namespace berth::core
