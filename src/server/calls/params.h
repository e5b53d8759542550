// Checks what clients send before any session sees it.
#pragma once

#include <string>

#include "adapters/adapter.h"
#include "core/calls.h"
#include "core/state.h"

namespace berth::daemon {

struct Create : core::Settings, adapters::Setup, core::ReplaceTools {
  std::string id;
  std::string resume;
  std::optional<std::string> worktree;
};
BOOST_DESCRIBE_STRUCT(Create, (core::Settings, adapters::Setup, core::ReplaceTools),
                      (id, resume, worktree))

struct SetUp {
  std::optional<std::string> instructions;
  std::optional<std::vector<adapters::McpServer>> mcp_servers;
  std::optional<Object> options;
  bool when_idle = false;
};
BOOST_DESCRIBE_STRUCT(SetUp, (), (instructions, mcp_servers, options, when_idle))

// Which agent, and where to look for it.
struct Whereabouts {
  core::Settings settings() const { return {.agent = agent, .cwd = cwd, .account = account}; }

  std::string agent;
  std::string cwd = "/";
  std::string account;
  std::map<std::string, std::string> env;
};
BOOST_DESCRIBE_STRUCT(Whereabouts, (), (agent, cwd, account, env))

struct Account {
  std::string agent;
  std::string account;
  std::string home;
};
BOOST_DESCRIBE_STRUCT(Account, (), (agent, account, home))

struct Fork {
  std::string at;
  std::string id;
  std::string name;
  std::string title;
};
BOOST_DESCRIBE_STRUCT(Fork, (), (at, id, name, title))

// Refuses a parameter that is not known, so that none is silently ignored.
template <class T>
Result<T> read_params(Object params) {
  return decode<T>(Json(std::move(params)), UnknownKeys::refuse);
}

Result<> check(Create& create);
Result<> check_setup(const adapters::Setup& setup);
Result<> check_client(std::string_view client);
// Also gives each schema its type.
Result<> check(core::ReplaceTools& replace);
Result<> check(const core::AnswerTool& answer);
Result<> check(const core::Relay& relay);
Result<> check(const core::AnswerRequest& answer);
// Also reads the images among the attached files.
Result<> check(core::Send& send);
Result<> check(Fork& fork);
Result<> check(const Account& account);
Result<> check(Whereabouts& whereabouts);
Result<> check(core::Update& update);
// Also notes which process the pid stands for.
Result<> check(core::Lend& lend);
Result<> check(const core::Edit& edit);
Result<> check(const core::Withdraw& withdraw);
Result<> check(const core::Answer& answer);

template <class T>
Result<T> read_checked(Object params) {
  auto given = read_params<T>(std::move(params));
  if constexpr (requires { check(*given); }) {
    if (given) BERTH_TRY(check(*given));
  }
  return given;
}

}  // namespace berth::daemon
