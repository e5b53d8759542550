#pragma once

#include "connection/client.h"

namespace berth::client {

// An agent tells its commands a moment after it is ready, and this waits that moment.
Result<api::CommandList> commands_of(const Client& client, std::string_view session,
                                     const Until& until = {});

}  // namespace berth::client
