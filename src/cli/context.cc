#include "cli/context.h"

#include <utility>

namespace berth::cli {
namespace {

constexpr int kPageEvents = 2000;

}  // namespace

Context::Context(Arguments arguments, Console& console)
    : arguments_(std::move(arguments)),
      console_(console),
      paths_(io::Paths::from_environment()),
      client_(paths_.value_or(io::Paths{})) {}

Result<Json> Context::call(std::string_view method, const Object& params,
                           const client::Until& until) {
  BERTH_TRY(paths_);
  return client_.call(method, params, until);
}

Result<Json> Context::change(std::string_view method, Object params) {
  BERTH_TRY(paths_);
  return client_.change(method, std::move(params));
}

Result<std::int64_t> Context::read_events(View session, std::int64_t after,
                                          const std::function<void(View)>& on_event) {
  for (bool more = true; more;) {
    const auto page =
        call("event/read",
             {{"session", session["id"].text()}, {"after", after}, {"limit", kPageEvents}});
    BERTH_TRY(page);
    for (const View event : View(*page)["events"].items()) {
      on_event(event);
      after = event["seq"].integer().value_or(after);
    }
    BERTH_TRY(console_.flush());
    more = View(*page)["more"].is_true();
  }
  return after;
}

client::Follower Context::follow(View session, std::int64_t after) const {
  return client_.follow(session["id"].string(), after);
}

Result<Json> Context::session(const client::Until& until) {
  return call("session/get", {{"session", arguments_.text("SESSION")}}, until);
}

std::string Context::session_label() const { return one_line(arguments_.text("SESSION")); }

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
