// An agent's errors, as berth's faults.
#pragma once

#include "core/agent.h"

namespace berth::adapters {

// Tells the cause from the HTTP status where there is one, and otherwise from the wording.
core::Fault fault_from(std::string message, std::optional<std::int64_t> http_status = {});

core::LaunchFailed launch_failure(std::string_view message, ErrorKind kind = ErrorKind::agent);
core::LaunchFailed resume_failure(std::string_view conversation, std::string_view message);

core::LaunchFailed signed_out(std::string_view agent);
// Adds the remedy to a fault that has the cause sign_in.
void add_sign_in(core::Fault& fault, std::string_view command);

}  // namespace berth::adapters
