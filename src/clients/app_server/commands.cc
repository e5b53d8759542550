// The calls that list and run an agent's commands.
#include <fmt/format.h>

#include "app_server/methods.h"
#include "base/text.h"
#include "connection/commands.h"

namespace berth::bridges::app_server {

Result<> Methods::send_command(const Call& call, std::string_view name, std::string_view text,
                               std::optional<Object> result) {
  const auto followed = subscription(call);
  BERTH_TRY(followed);
  BERTH_TRY(client::commands_of(client_.daemon, call.params["threadId"].text(), {call.stop}));
  return (*followed)->send(call, {{"command", name}, {"text", text}}, std::move(result));
}

Result<> Methods::compact_thread(const Call& call) {
  return send_command(call, api::kCompact, "", Object{});
}

Result<> Methods::start_review(const Call& call) {
  if (call.params["delivery"].text() == "detached")
    return fail(ErrorKind::unsupported, "berth has no detached review; fork the thread first");
  const View target = call.params["target"];
  const std::string text = target["branch"] ? "--base " + target["branch"].string()
                           : target["sha"]  ? "--commit " + target["sha"].string()
                                            : target["instructions"].string();
  return send_command(call, "review", text, std::nullopt);
}

// Those of the threads that this client follows. A skill is run by its name, so its path is made
// up.
Result<> Methods::list_skills(const Call& call) {
  std::vector<std::string> threads;
  std::unique_lock lock(mutex_);
  for (const auto& entry : subscriptions_) threads.push_back(entry.first);
  lock.unlock();
  Array folders;
  for (const std::string& thread : threads) {
    const auto found = session(encode(thread), call);
    const auto listed = client::commands_of(client_.daemon, thread, {call.stop});
    if (!found || !listed) continue;
    Array skills;
    for (const api::AgentCommand& one : listed->commands) {
      if (is_one_of(one.name, {api::kCompact, "review"})) continue;
      skills.push_back(Object{{"name", one.name},
                              {"description", one.description},
                              {"path", fmt::format("/berth/{}/SKILL.md", one.name)},
                              {"scope", "user"},
                              {"enabled", true}});
    }
    folders.push_back(
        Object{{"cwd", found->at("cwd")}, {"skills", std::move(skills)}, {"errors", Array{}}});
  }
  return reply(call, {{"data", std::move(folders)}});
}

}  // namespace berth::bridges::app_server
