#include "tui/perform.h"

namespace berth::tui {

Result<Json> perform(const client::Client& client, Call call, const client::Until& until) {
  if (call.method == "account/list") return client.call(call.method, call.params, until);
  if (call.method == "session/create") {
    const auto found = client.place(until);
    BERTH_TRY(found);
    const Json place = *found;
    std::string folder = View(call.params["cwd"]).string();
    if (folder == "~" || folder.starts_with("~/")) {
      folder.replace(0, 1, View(place)["env"]["HOME"].text());
    }
    if (!folder.starts_with('/')) {
      folder = View(place)["cwd"].string() + (folder.empty() ? "" : "/") + folder;
    }
    call.params["cwd"] = folder;
    call.params["env"] = View(place)["env"].json();
  }
  return client.change(call.method, std::move(call.params), until);
}

}  // namespace berth::tui
