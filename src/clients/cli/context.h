#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json.h"
#include "cli/command.h"
#include "cli/console.h"
#include "connection/client.h"
#include "io/paths.h"

namespace berth::cli {

// What a command runs with. The daemon is not contacted until a call needs it.
class Context {
 public:
  Context(Arguments arguments, Console& console);

  const Arguments& arguments() const { return arguments_; }
  bool json() const { return arguments_.has("--json"); }
  // Whether a person can be asked something.
  bool is_interactive() const { return !json() && Console::is_interactive(); }
  Console& console() { return console_; }
  const Style& style() const { return console_.out_style(); }
  const Result<io::Paths>& paths() const { return paths_; }

  // From --host, or from a SESSION such as box:3. Empty for this machine.
  const std::string& host() const { return host_; }
  client::Client& client() { return client_; }

  // Calls a listing method on every host at once, unless one was named, and joins the `key` arrays.
  // It tells of a host that does not answer soon, and goes on without it.
  Result<Array> gather(std::string_view method, const Object& params, std::string_view key,
                       bool is_quiet = false);
  bool has_missed_a_host() const { return has_missed_a_host_; }

  // As the client's. What another machine says of a session also has `host`.
  Result<Json> call(std::string_view method, const Object& params = {},
                    const client::Until& until = {});
  Result<Json> change(std::string_view method, Object params);
  // A read of the session that the SESSION operand names.
  template <class Params>
  Result<api::ReplyTo<Params>> request(const Params& params) {
    BERTH_TRY(paths_);
    return client_.request(arguments_.text("SESSION"), params);
  }
  // Gives the session's stored events after `after`, and returns the seq of the last. It ends early
  // if stdout fails.
  Result<std::int64_t> read_events(View session, std::int64_t after,
                                   const client::OnEvent& on_event);
  // Only after a call has succeeded.
  client::Follower follow(View session, std::int64_t after) const;

  // If the SESSION operand is ".", makes it the session that works in the current folder.
  Result<> resolve_dot();
  // The session that the SESSION operand names.
  Result<Json> session(const client::Until& until = {});
  // That operand, safe to print.
  std::string session_label() const;
  // `params` with --id and --if-generation, and with SESSION unless they name a session already.
  Object change_params(Object params = {}) const;

  // Prints a command's result: `json` with --json, and otherwise `text`.
  Exit report(View json, std::string_view text);
  void hint(std::string_view text);

 private:
  Arguments arguments_;
  Console& console_;
  Result<io::Paths> paths_;
  std::string host_;
  std::string label_;
  client::Client client_;
  bool has_missed_a_host_ = false;
};

}  // namespace berth::cli
