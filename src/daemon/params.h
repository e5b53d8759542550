// Checks what clients send before any session sees it.
#pragma once

#include <string>

#include "adapters/adapter.h"
#include "core/calls.h"
#include "core/state.h"

namespace berth::daemon {

struct Create : core::Settings, adapters::Setup {
  std::string id;
  std::string resume;
  std::vector<Json> tools;
};
BOOST_DESCRIBE_STRUCT(Create, (core::Settings, adapters::Setup), (id, resume, tools))

// Which agent, and where to look for it.
struct Whereabouts {
  std::string agent;
  std::string cwd = "/";
  std::string account;
  std::map<std::string, std::string> env;
};
BOOST_DESCRIBE_STRUCT(Whereabouts, (), (agent, cwd, account, env))

// Refuses a parameter that is not known, so that none is silently ignored.
template <class T>
Result<T> read_params(Object params) {
  return decode<T>(Json(std::move(params)), UnknownKeys::refuse);
}

Result<> check(Create& create);
// Also reads the images among the attached files.
Result<> check(core::Send& send);
Result<> check(const Whereabouts& whereabouts);
Result<> check(const core::Update& update);
Result<> check(const core::Edit& edit);
Result<> check(const core::Withdraw& withdraw);
Result<> check(const core::Answer& answer);

}  // namespace berth::daemon
