#include "adapters/faults.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace berth::adapters {
namespace {

using core::Cause;

bool mentions(std::string_view message, std::initializer_list<std::string_view> phrases) {
  const std::string lower = to_lower(message);
  return std::ranges::any_of(phrases, [&](auto phrase) { return contains(lower, phrase); });
}

Cause cause_of(std::string_view message, std::int64_t status) {
  if (status == 401 || status == 403) return Cause::sign_in;
  if (status == 402 ||
      mentions(message, {"usage limit", "usage_limit", "quota", "credit balance"})) {
    return Cause::quota;
  }
  if (status == 429 || mentions(message, {"rate limit", "rate_limit", "too many requests"})) {
    return Cause::rate_limit;
  }
  if (mentions(message, {"api key", "api_key", "api-key", "unauthorized", "authenticat",
                         "not logged in", "not signed in", "/login"})) {
    return Cause::sign_in;
  }
  if (status == 0 && mentions(message, {"session", "thread", "conversation"}) &&
      mentions(message, {"not found", "no such", "unknown session", "invalid session",
                         "does not exist", "not loaded"})) {
    return Cause::forgotten;
  }
  const bool is_unreachable = mentions(
      message, {"network", "connection", "unable to connect", "cannot connect", "disconnected",
                "timed out", "fetch failed", "socket", "econn", "enotfound", "terminated"});
  // Some agents make up a 500 for what never got an answer.
  return is_unreachable && (status < 400 || status == 500) ? Cause::network : Cause::model;
}

}  // namespace

core::Fault fault_from(std::string message, std::optional<std::int64_t> http_status) {
  const Cause cause = cause_of(message, http_status.value_or(0));
  return {.cause = cause, .message = std::move(message)};
}

core::LaunchFailed launch_failure(std::string_view message, ErrorKind kind) {
  core::Fault fault = fault_from(std::string(message));
  if (fault.cause == Cause::model || fault.cause == Cause::forgotten) fault.cause = Cause::launch;
  return {.fault = std::move(fault), .kind = kind};
}

core::LaunchFailed resume_failure(std::string_view conversation, std::string_view message) {
  core::LaunchFailed failure = launch_failure(message);
  // Any other error may pass, and is no reason to give a conversation up.
  failure.no_conversation =
      mentions(message, {"not found", "no rollout", "no conversation", "no previous", "no such",
                         "invalid session", "unknown session", "cannot resume any"});
  failure.fault.message = fmt::format("cannot resume conversation {}: {}; check the agent's home",
                                      conversation, message);
  return failure;
}

core::LaunchFailed signed_out(std::string_view agent) {
  return {{Cause::sign_in, fmt::format("{} is not signed in", agent)}};
}

void add_sign_in(core::Fault& fault, std::string_view command) {
  if (fault.cause != Cause::sign_in || command.empty()) return;
  if (fault.message.ends_with('.')) fault.message.pop_back();
  fault.message += fmt::format("; to sign in, run `{}`", command);
}

}  // namespace berth::adapters
