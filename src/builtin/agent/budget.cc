#include "agent/budget.h"

#include <fmt/format.h>

#include "base/text.h"

namespace berth::builtin {
namespace {

constexpr double kMaxFigure = 1e9;

template <class Number>
Result<> complete(std::optional<Number>& figure, std::string_view key, const char* variable,
                  const io::Environment& environment) {
  const auto set = environment.find(variable);
  const bool is_from_environment = !figure && set != environment.end() && !set->second.empty();
  if (is_from_environment) figure = static_cast<Number>(to_integer(set->second).value_or(0));
  if (!figure || (*figure > 0 && static_cast<double>(*figure) <= kMaxFigure)) return {};
  return fail(
      ErrorKind::invalid,
      fmt::format("{} must be a number above 0, and at most {:.0f}",
                  is_from_environment ? variable : fmt::format("budget.{}", key), kMaxFigure));
}

template <class Number>
api::Fault spent(Number figure, std::string_view unit, std::string_view key) {
  return {api::Cause::budget,
          fmt::format("the turn used up its budget of {} {}; send a message to continue, or raise "
                      "budget.{}",
                      figure, unit, key)};
}

}  // namespace

Result<Budget> read_budget(View option, const io::Environment& environment) {
  auto budget = decode<Budget>(option, UnknownKeys::refuse);
  if (!budget) return fail(ErrorKind::invalid, "budget: " + budget.error().message);
  BERTH_TRY(complete(budget->steps, "steps", "BERTH_AGENT_MAX_STEPS", environment));
  BERTH_TRY(complete(budget->tokens, "tokens", "BERTH_AGENT_MAX_TOKENS", environment));
  BERTH_TRY(complete(budget->seconds, "seconds", "BERTH_AGENT_MAX_SECONDS", environment));
  if (!budget->steps) budget->steps = kDefaultSteps;
  return budget;
}

void Spending::add(const api::Usage& usage) {
  tokens += usage.input_tokens.value_or(0) + usage.output_tokens.value_or(0);
}

std::optional<api::Fault> overrun(const Budget& budget, const Spending& spending) {
  if (budget.seconds && spending.out_of_time) return spent(*budget.seconds, "s of time", "seconds");
  if (budget.tokens && spending.tokens >= *budget.tokens) {
    return spent(*budget.tokens, "tokens", "tokens");
  }
  if (budget.steps && spending.steps >= *budget.steps)
    return spent(*budget.steps, "steps", "steps");
  return std::nullopt;
}

}  // namespace berth::builtin
