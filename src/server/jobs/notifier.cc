#include "jobs/notifier.h"

#include <fmt/format.h>

#include "agents/agents.h"
#include "calls/client.h"
#include "io/file.h"
#include "io/run.h"

namespace berth::daemon {
namespace {

constexpr std::string_view kOwed = "notify ";
constexpr std::size_t kMaxRunningNotifications = 16;
constexpr std::size_t kMaxOwedNotifications = 1000;

// Empty for an event that nobody is notified of.
std::string_view occasion_of(const core::Event& event) {
  if (event.is<api::events::AskOpened>()) return event.data.contains("automatic") ? "" : "asks";
  if (!event.is<api::events::TurnEnded>() || event.is_past) return "";
  const std::string_view outcome = View(event.data.at("outcome")).text();
  if (outcome == "interrupted") return "";
  return outcome == "completed" ? "finished" : "failed";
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

Notifier::Notifier(Context& context)
    : context_(context), chores_(context.loop, kMaxRunningNotifications) {}

void Notifier::store() {
  for (const auto& [key, ran] : chores_.take_ended()) {
    if (!ran) context_.log("the notify command failed: " + ran.error().message);
    context_.journal.put_note(key, "");
    context_.may_owe_notifications = true;
  }
}

void Notifier::act() {
  if (!std::exchange(context_.may_owe_notifications, false)) return;
  const auto owed = context_.journal.note_keys(kOwed, kMaxRunningNotifications);
  for (const std::string& key : owed.value_or(std::vector<std::string>{})) {
    if (!chores_.has(key) && !chores_.is_full())
      start(key, context_.journal.note(key).value_or(""));
  }
}

void Notifier::start(const std::string& key, const std::string& payload) {
  const Json owed = parse_stored_json(payload).value_or(Json());
  const View session = View(owed)["session"];
  // The daemon has no environment, and a desktop's notifier needs the user's.
  io::Environment environment = context_.journal.setup(session["number"].integer().value_or(0))
                                    .and_then(parse_as<adapters::Setup>)
                                    .value_or(adapters::Setup{})
                                    .env;
  environment.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
  chores_.start(
      key,
      [paths = context_.paths, environment, payload,
       cwd = session["cwd"].string()](const std::stop_token& stop) -> Result<Object> {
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
      });
}

}  // namespace berth::daemon
