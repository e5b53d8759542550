#include "cli/context.h"

#include <fmt/format.h>

#include <future>
#include <utility>

#include "cli/place_commands.h"
#include "io/system.h"
#include "views/hosts.h"
#include "views/views.h"

namespace berth::cli {
namespace {

constexpr int kEventsPerFlush = 2000;
constexpr Millis kOtherHostMillis = 3000;

Result<Json> mark_host(Result<Json> result, const std::string& host) {
  Object* const fields = result && !host.empty() ? result->if_object() : nullptr;
  if (fields == nullptr) return result;
  if (fields->contains("number")) (*fields)["host"] = host;
  for (const char* key : {"sessions", "asks", "hits", "rows"}) {
    Json* const listed = fields->if_contains(key);
    if (listed == nullptr || !listed->is_array()) continue;
    for (Json& entry : listed->get_array()) {
      if (entry.is_object()) entry.get_object()["host"] = host;
    }
  }
  return result;
}

}  // namespace

Context::Context(Arguments arguments, Console& console)
    : arguments_(std::move(arguments)),
      console_(console),
      paths_(io::Paths::from_environment()),
      host_(arguments_.text("--host")),
      label_(one_line(arguments_.text("SESSION"))),
      client_(paths_.value_or(io::Paths{})) {
  if (paths_ && arguments_.has("SESSION") && !arguments_.has("--host"))
    host_ = views::take_host(*paths_, arguments_.values["SESSION"].at(0));
  if (!paths_ || (host_.empty() && !arguments_.has("--host"))) return;
  auto remote = views::find_remote(*paths_, host_);
  if (!remote) {
    paths_ = fail(remote.error());
    return;
  }
  remote->is_patient = true;
  client_ = client::Client(*paths_, std::move(*remote));
}

Result<Array> Context::gather(std::string_view method, const Object& params, std::string_view key,
                              bool is_quiet) {
  BERTH_TRY(paths_);
  auto hosts = host_.empty() && !arguments_.has("SESSION") ? views::find_hosts(*paths_, "")
                                                           : std::vector<views::Host>{};
  if (!hosts && !is_quiet)
    console_.hint("No other host is listed: " + one_line(hosts.error().message));
  const client::Until until = client::Until{}.within(kOtherHostMillis);
  std::vector<std::pair<std::string, std::future<Result<Json>>>> others;
  for (views::Host& other : hosts ? std::span(*hosts) : std::span<views::Host>()) {
    if (other.name.empty()) continue;
    others.emplace_back(other.name, std::async(std::launch::async, [&] {
                          return mark_host(other.client.call(method, params, until), other.name);
                        }));
  }
  auto own = call(method, params);
  BERTH_TRY(own);
  Array all = std::move(own->at(key).as_array());
  for (auto& [name, future] : others) {
    const Result<Json> listed = future.get();
    const std::span<const Json> entries =
        listed ? View(*listed)[key].items() : std::span<const Json>();
    all.insert(all.end(), entries.begin(), entries.end());
    if (listed || is_quiet) continue;
    has_missed_a_host_ = true;
    const std::string why =
        client::is_cut_short(listed.error()) ? "it did not answer in time" : listed.error().message;
    console_.tell(console_.err_style().paint(
                      Ink::yellow,
                      fmt::format("berth: {} is unreachable: {}", one_line(name), one_line(why))) +
                  "\n");
  }
  return all;
}

Result<Json> Context::call(std::string_view method, const Object& params,
                           const client::Until& until) {
  BERTH_TRY(paths_);
  return mark_host(client_.call(method, params, until), host_);
}

Result<Json> Context::change(std::string_view method, Object params) {
  BERTH_TRY(paths_);
  return mark_host(client_.change(method, std::move(params)), host_);
}

Result<std::int64_t> Context::read_events(View session, std::int64_t after,
                                          const client::OnEvent& on_event) {
  int count = 0;
  BERTH_TRY(client_.read(session["id"].string(), {.after = after}, [&](const api::Event& event) {
    on_event(event);
    after = event.seq;
    return ++count % kEventsPerFlush != 0 || console_.flush();
  }));
  BERTH_TRY(console_.flush());
  return after;
}

client::Follower Context::follow(View session, std::int64_t after) const {
  return client_.follow(session["id"].string(), {.after = after});
}

Result<> Context::resolve_dot() {
  if (arguments_.text("SESSION") != ".") return {};
  if (!host_.empty()) return usage_error("\".\" is a session on this machine; name the other's");
  const auto listing = call("session/list", {{"all", true}});
  BERTH_TRY(listing);
  const auto found = session_of_folder(View(*listing)["sessions"], io::absolute_path("."));
  BERTH_TRY(found);
  arguments_.values["SESSION"] = {(*found)["id"].string()};
  label_ = views::handle_of(*found);
  return {};
}

Result<Json> Context::session(const client::Until& until) {
  return call("session/get", {{"session", arguments_.text("SESSION")}}, until);
}

std::string Context::session_label() const { return label_; }

Object Context::change_params(Object params) const {
  if (arguments_.has("SESSION")) params.emplace("session", arguments_.text("SESSION"));
  if (arguments_.has("--id")) params["opId"] = arguments_.text("--id");
  if (arguments_.has("--if-generation")) {
    params["ifGeneration"] = arguments_.count("--if-generation");
  }
  return params;
}

Exit Context::report(View json, std::string_view text) {
  if (this->json()) {
    console_.print_line_of(json);
  } else {
    console_.print(text);
  }
  return Exit::done;
}

void Context::hint(std::string_view text) {
  if (!json()) console_.hint(text);
}

}  // namespace berth::cli
