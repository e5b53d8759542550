#include "bridges/link.h"

namespace berth::bridges {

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

Json opening_of(const api::OpenAsk& ask) {
  using api::events::AskOpened;
  return encode(api::Event{.time = ask.time,
                           .session = ask.session,
                           .turn = ask.turn,
                           .subagent = ask.subagent,
                           .type = std::string(AskOpened::kType),
                           .data = encode<AskOpened>(ask)});
}

}  // namespace berth::bridges
