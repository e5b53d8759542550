#include "jobs/notifier.h"

#include <fmt/format.h>

#include "agents/agents.h"
#include "calls/client.h"
#include "io/file.h"
#include "io/run.h"

namespace berth::daemon {
namespace {

constexpr std::string_view kOwed = "notify ";
constexpr std::size_t kMaxOwedNotifications = 1000;

// Empty for an event that nobody is notified of.
std::string_view occasion_of(const core::Event& event) {
  if (event.is<api::events::AskOpened>()) return event.data.contains("automatic") ? "" : "asks";
  if (!event.is<api::events::TurnEnded>() || event.is_past) return "";
  const std::string_view outcome = View(event.data.at("outcome")).text();
  if (outcome == "interrupted") return "";
  return outcome == "completed" ? "finished" : "failed";
}

void start_one(Context& context, Jobs& jobs, const std::string& key, const std::string& payload) {
  const Json owed = parse_stored_json(payload).value_or(Json());
  const View session = View(owed)["session"];
  // The daemon has no environment, and a desktop's notifier needs the user's.
  io::Environment environment = context.journal.setup(session["number"].integer().value_or(0))
                                    .and_then(parse_as<adapters::Setup>)
                                    .value_or(adapters::Setup{})
                                    .env;
  environment.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  jobs.start(
      Lane::notification, key,
      [paths = context.paths, environment, payload,
       cwd = session["cwd"].string()](const std::stop_token& stop) -> Result<> {
        auto config = read_config(paths);
        BERTH_TRY(config);
        if (config->notify.empty()) return {};
        BERTH_TRY(expand_home(config->notify[0], environment).map([&](std::string path) {
          config->notify[0] = std::move(path);
        }));
        const auto ran =
            io::run({config->notify, environment, io::is_folder(cwd) ? cwd : "/", payload}, stop);
        BERTH_TRY(ran);
        if (ran->code != 0)
          return fail(ErrorKind::invalid, fmt::format("it exited with status {}", ran->code));
        return {};
      },
      [&context, key](const Result<>& ran) {
        if (!ran) context.log("the notify command failed: " + ran.error().message);
        context.journal.put_note(key, "");
        context.may_owe_notifications = true;
      });
}

}  // namespace

void owe_notification(Context& context, const core::Session& session, const core::Event& event,
                      const journal::EventRow& row) {
  const std::string_view occasion = occasion_of(event);
  // With a config that cannot be read, it is not known that none is wanted.
  if (occasion.empty() || read_config(context.paths)
                              .map([](const Config& config) { return config.notify.empty(); })
                              .value_or(false))
    return;
  if (context.journal.note_keys(kOwed, kMaxOwedNotifications).map([](const auto& keys) {
        return keys.size();
      }) == kMaxOwedNotifications) {
    return context.log(
        fmt::format("{} notifications are owed, so another is dropped", kMaxOwedNotifications));
  }
  std::string payload = fmt::format(R"({{"occasion":"{}","session":{},"event":)", occasion,
                                    print_json(session.view()));
  append_event(payload, row);
  context.journal.put_note(fmt::format("{}{:020}", kOwed, row.seq), payload + "}\n");
  context.may_owe_notifications = true;
}

void start_notifications(Context& context, Jobs& jobs) {
  if (!std::exchange(context.may_owe_notifications, false)) return;
  const auto owed = context.journal.note_keys(kOwed, kMaxOwedNotifications);
  for (const std::string& key : owed.value_or(std::vector<std::string>{})) {
    if (jobs.is_full(Lane::notification)) return;
    if (!jobs.has(key)) start_one(context, jobs, key, context.journal.note(key).value_or(""));
  }
}

}  // namespace berth::daemon
