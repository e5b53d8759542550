#include "bridges/link.h"

namespace berth::bridges {
namespace {

constexpr auto kLookEvery = std::chrono::milliseconds(5);

}  // namespace

Result<Json> Link::call(std::string_view method, const Object& params,
                        const std::stop_token& stop) {
  return client_.call(method, params, {stop});
}

Result<Json> Link::change(std::string_view method, Object params, const std::stop_token& stop) {
  return client_.change(method, std::move(params), {stop});
}

Result<> Link::read(const std::string& session, std::int64_t after, std::int64_t through,
                    const std::function<void(View event)>& on_event, const std::stop_token& stop) {
  return client_.read(session, {.after = after, .before = through + 1},
                      [&](const api::Event& event) {
                        on_event(encode(event));
                        return true;
                      },
                      {stop});
}

std::jthread Link::watch(Watch watch) {
  return client_.follow(watch.session, {watch.after, watch.client})
      .watch([on_event = watch.on_event](const api::Event& event) { on_event(encode(event)); },
             watch.on_failure);
}

Result<Json> await_session(Link& link, const std::string& session,
                           const std::future<Result<Json>>& change,
                           const std::function<bool(View session)>& shows,
                           const std::stop_token& stop) {
  while (true) {
    const bool has_reply = change.wait_for(kLookEvery) == std::future_status::ready;
    Result<Json> current = link.call("session/get", {{"session", session}}, stop);
    if (has_reply || stop.stop_requested() || (current && shows(*current))) return current;
  }
}

}  // namespace berth::bridges
