#include "connection/commands.h"

namespace berth::client {

Result<api::CommandList> commands_of(const Client& client, std::string_view session,
                                     const Until& until) {
  constexpr Millis kMaxWaitMillis = 3000;
  constexpr Millis kLookMillis = 50;
  for (Millis waited = 0;; waited += kLookMillis) {
    auto listed = client.request(session, api::ListCommands{}, until);
    if (!listed || !listed->pending || waited >= kMaxWaitMillis) return listed;
    BERTH_TRY(pause(kLookMillis, until));
  }
}

}  // namespace berth::client
