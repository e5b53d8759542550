// The target for an adapter, with the core behind it. The input is a script of JSON lines:
//
//   {"do":"send","text":"Hi"}    A client's call, with its parameters, or "wait" or "exit".
//   {"id":"@initialize",...}     Any other line is the agent's. "@METHOD" stands for the id of the
//                                last such request that it was sent.
#include <fmt/format.h>

#include "adapters/driver.h"
#include "base/text.h"
#include "fuzz/fuzz.h"

namespace berth::fuzz {
namespace {

template <class Action>
std::optional<core::Action> action_as(View parameters) {
  const auto action = decode<Action>(parameters);
  return action ? std::optional<core::Action>(*action) : std::nullopt;
}

core::State first_state(View first) {
  core::State state{.id = "session",
                    .number = 1,
                    .settings = {.agent = "agent", .cwd = "/", .relay = first["relay"].is_true()}};
  if (first["adopt"].is_string()) {
    state.conversation = first["adopt"].string();
    state.history = core::OnRecord::some;
  } else {
    state.host.tools = {{.name = "host"}};
  }
  return state;
}

class Performance {
 public:
  // The first line may have "adopt", a conversation, and "relay".
  Performance(adapters::Protocol protocol, View first)
      : protocol_(protocol),
        adopts_(first["adopt"].is_string()),
        driver_(first_state(first), {}, now_) {
    call(core::Start{});
    settle();
  }

  // Gives the events, the replies and the writes that followed.
  std::string play(std::string_view line) {
    const Json json = parse_json(line).value_or(Json());
    const View cue = json;
    const std::string_view what = cue["do"].text();
    std::optional<core::Action> action;
    if (what == "send") action = action_as<core::Send>(cue);
    if (what == "answer") action = action_as<core::Answer>(cue);
    if (what == "result") action = action_as<core::AnswerTool>(cue);
    if (what == "update") action = action_as<core::Update>(cue);
    if (what == "request") action = action_as<core::Relay>(cue);
    if (what == "respond") action = action_as<core::AnswerRequest>(cue);
    if (what == "stop") action = core::Stop{};
    if (action) {
      call(std::move(*action));
    } else if (what == "wait") {
      now_ = {now_.wall + core::kStopTimeout, now_.steady + core::kStopTimeout};
      driver_.apply([this](core::Session& session) { session.tick(now_); }, now_);
    } else if (what == "exit") {
      driver_.gone({.code = 1}, UINT64_MAX, now_);
    } else {
      driver_.receive(rpc::frame(adapters::framing_of(protocol_), with_ids(line)), now_);
    }
    return settle();
  }

  // Replaces the adapter with one that is made from what it saves.
  void reload() {
    const auto channel = parse_as<adapters::Channel>(print_json(encode(driver_.channel())));
    require(channel && driver_.load(*channel, driver_.position()), "a saved adapter loads");
  }

  void check_state() const {
    const std::string stored = print_json(encode(driver_.session().state()));
    require(parse_as<core::State>(stored).has_value(), "the session's state loads");
  }

 private:
  void call(core::Action action) {
    const core::Call call{fmt::format("op{}", ++calls_), std::move(action)};
    driver_.apply([&](core::Session& session) { session.call(call, now_); }, now_);
  }

  std::string with_ids(std::string_view line) const {
    std::string text(trim(line));
    for (const auto& [name, id] : ids_) {
      for (std::size_t at = 0; (at = text.find(name, at)) != text.npos; at += id.size()) {
        text.replace(at, name.size(), id);
      }
    }
    return text;
  }

  // Does the daemon's part.
  std::string settle() {
    core::Session& session = driver_.session();
    const core::State& state = session.state();
    while (session.job() == core::Job::checkpoint) {
      driver_.apply([this](core::Session& own) { own.job_ended(core::Checkpointed{}, now_); },
                    now_);
    }
    const auto& failure = state.process.failure;
    require(!failure || !contains(failure->fault.message, "berth could not handle"),
            failure ? "no exception: " + failure->fault.message : "");
    if (state.process.phase == core::Phase::ending) driver_.gone({}, UINT64_MAX, now_);
    if (std::ranges::count(session.step().effects, core::Effect::launch) > 0) {
      const bool resumes = state.history != core::OnRecord::none;
      driver_.start(protocol_,
                    {.cwd = "/",
                     .conversation = resumes ? state.conversation : "",
                     .adopts = adopts_ && state.generation == 1,
                     .nonce = "conversation",
                     .relay = state.settings.relay,
                     .tools = state.host.tools},
                    "sign-in", now_);
    }
    const core::Step step = std::exchange(session.step(), {});
    std::string told;
    for (const core::Event& event : step.events) {
      require(depth_of(Json(event.data)) + 4 <= kMaxFrameDepth, "an event fits in a frame");
      told += fmt::format("{} {} {}\n", event.turn, event.type, print_json(event.data));
    }
    for (const auto& [op, result] : step.replies) {
      told += fmt::format("{} {}\n", op, result ? print_json(*result) : result.error().message);
    }
    for (const adapters::Write& write : driver_.take_writes()) {
      note_id(parse_stored_json(write.bytes.substr(write.bytes.find('{'))).value());
      told += write.bytes;
    }
    return told;
  }

  void note_id(View frame) {
    for (const auto& [name, id] : {std::pair(frame["method"], frame["id"]),
                                   std::pair(frame["request"]["subtype"], frame["request_id"]),
                                   std::pair(frame["type"], frame["uuid"])}) {
      if (name && id) ids_[fmt::format("\"@{}\"", name.text())] = print_json(id.json());
    }
  }

  adapters::Protocol protocol_;
  bool adopts_;
  Time now_;
  adapters::Driver driver_;
  std::map<std::string, std::string> ids_;
  int calls_ = 0;
};

}  // namespace

void check_adapter(adapters::Protocol protocol, std::string_view script) {
  const Json first = parse_json(script.substr(0, script.find('\n'))).value_or(Json());
  Performance steady(protocol, first);
  Performance reloaded(protocol, first);
  const bool traces = std::getenv("BERTH_FUZZ_TRACE") != nullptr;
  for (const std::string_view line : split_lines(script)) {
    const std::string told = steady.play(line);
    if (traces) fmt::print("> {}{}", line, told);
    reloaded.reload();
    require_equal(reloaded.play(line), told, "an adapter that was saved and loaded does the same");
  }
  steady.check_state();
}

}  // namespace berth::fuzz
