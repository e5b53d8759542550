// Takes each request to its method's handler.
//
// A read is answered at once, and so runs only while memory and journal agree: at the start of a
// pass. Any other call is answered through its receipt, after the commit.
#pragma once

#include <cstdint>
#include <string>

#include "calls/handlers.h"

namespace berth::daemon {

bool is_answered_at_once(const std::string& method);
bool is_urgent(const std::string& method);

void dispatch_read(Services& services, std::int64_t id, Client& client, Request request);
void dispatch_change(Services& services, std::int64_t id, Client& client, Request request);

}  // namespace berth::daemon
