#pragma once

#include <optional>

#include "api/methods.h"

namespace berth::daemon {

// What a backup has taken out of a setup.
BOOST_DEFINE_ENUM_CLASS(LeftOut, nothing, env, env_and_options)

// A session's setup as it is stored, with the one that an intent is trying.
struct Setups : api::Setup {
  std::optional<api::Setup> next;
  LeftOut left_out = LeftOut::nothing;
};
BOOST_DESCRIBE_STRUCT(Setups, (api::Setup), (next, left_out))

inline api::Setup renewed(api::Setup setup, const api::Renewal& renewal) {
  setup.env = renewal.env.value_or(setup.env);
  setup.traits = renewal.traits;
  return setup;
}

}  // namespace berth::daemon
