// Between the public types and the daemon's JSON.
//
// In berth::sdk, Json, Result and Error are the public ones. The internal ones need `berth::`.
#pragma once

#include <berth/client.h>

#include "api/events.h"

// Returns the error of a failed public Result from the enclosing function.
#define SDK_TRY(...)                            \
  do {                                          \
    if (auto&& tried = (__VA_ARGS__); !tried) { \
      return tried.error();                     \
    }                                           \
  } while (false)

namespace berth::sdk::detail {

struct JsonAccess {
  static Json wrap(berth::Json value);
  static const berth::Json& unwrap(const Json& value);
};

Error public_error(const berth::Error& error);

Event public_event(api::Event event);
SessionInfo read_session(const Json& session);
Sent read_sent(const Json& sent);

Object send_params(std::string_view text, const SendOptions& options);
Object create_params(const CreateOptions& options);
Array tools_param(const std::vector<Tool>& tools);
Object answer_params(const Approval& approval);

}  // namespace berth::sdk::detail
