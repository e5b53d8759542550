// What one turn may spend, its sub-agents included.
#pragma once

#include <optional>

#include "api/types.h"
#include "io/process.h"

namespace berth::builtin {

inline constexpr std::int64_t kDefaultSteps = 200;

struct Budget {
  std::optional<std::int64_t> steps;  // Model calls.
  std::optional<std::int64_t> tokens;
  std::optional<double> seconds;
};
BOOST_DESCRIBE_STRUCT(Budget, (), (steps, tokens, seconds))

// From a session's `budget` option, or else from the environment.
Result<Budget> read_budget(View option, const io::Environment& environment);

struct Spending {
  void add(const api::Usage& usage);

  std::int64_t steps = 0;
  std::int64_t tokens = 0;
  bool out_of_time = false;
};

// Why the turn may not go on, if so.
std::optional<api::Fault> overrun(const Budget& budget, const Spending& spending);

}  // namespace berth::builtin
