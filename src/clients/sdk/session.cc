#include <berth/session.h>
#include <fmt/format.h>

#include "sdk/binding.h"

namespace berth::sdk {

using detail::Binding;
using detail::Feed;
using detail::Patience;

namespace detail {

struct Listening {
  ~Listening() {
    stop.request_stop();
    join_unless_self(thread);
  }

  std::stop_source stop;
  std::thread thread;
};

struct Waiting {
  Waiting(const Binding& binding, Predicate predicate, const WaitForOptions& options)
      : wait{options.timeout, options.stop},
        detached(binding.detached()),
        feed(std::in_place, binding.link(), binding.session()),
        matches(std::move(predicate)),
        fail_on_error(options.fail_on_error.value_or(false)) {}

  Result<Event> find() {
    const Patience patience(wait, detached);
    while (true) {
      auto event = feed->next(patience);
      if (!event || matches(*event)) return event;
      const auto ended = event->as<TurnEnded>();
      if (fail_on_error && ended && ended->error) return *ended->error;
    }
  }

  Wait wait;
  std::stop_token detached;
  std::mutex getting;
  std::optional<Feed> feed;
  Predicate matches;
  bool fail_on_error;
  std::optional<Result<Event>> result;
};

}  // namespace detail

namespace {

constexpr int kHistoryPageEvents = 2000;

// Follows one message to the end of its turn.
class TurnWatch {
 public:
  explicit TurnWatch(std::string message) : message_(std::move(message)) {}

  // Gives the result once it is known.
  std::optional<Result<Reply>> take(const Event& event) {
    if (event.data["message"].text() == message_) {
      if (auto tracked = track(event); !tracked) return tracked.error();
    }
    if (!is_own(event) || !event.subagent.empty()) return std::nullopt;
    if (auto item = event.as<ItemCompleted>();
        item && item->kind == ItemKind::text && !item->text.empty()) {
      reply_.text = std::move(item->text);
    }
    const auto ended = event.as<TurnEnded>();
    if (!ended) return std::nullopt;
    if (ended->error) return *ended->error;
    reply_.outcome = ended->outcome;
    reply_.usage = ended->usage;
    return reply_;
  }

  bool is_own(const Event& event) const {
    return !reply_.turn.empty() && event.turn == reply_.turn;
  }

 private:
  Result<> track(const Event& event) {
    const MessageChanged change = MessageChanged::from(event.data);
    if (change.state == MessageState::rejected) return problem(ErrorKind::agent, event);
    if (!reply_.turn.empty()) return {};
    if (event.type == TurnStarted::kType || change.state == MessageState::delivered) {
      reply_.turn = event.data["turn"].is_null() ? event.turn : event.data["turn"].text();
    }
    // One that is held until some time will run by itself.
    const bool held = change.state == MessageState::held && event.data["until"].is_null();
    if (held || change.state == MessageState::withdrawn ||
        change.state == MessageState::unconfirmed) {
      return problem(ErrorKind::conflict, event);
    }
    return {};
  }

  Error problem(ErrorKind kind, const Event& event) const {
    const std::string state = event.data["state"].text();
    const std::string reason = event.data["reason"].text();
    return {kind,
            fmt::format("message {} is {}{}{}{}", message_, state, reason.empty() ? "" : ": ",
                        reason, state == "held" ? "; the method queue/resume runs it" : ""),
            state};
  }

  std::string message_;
  Reply reply_;
};

void listen(Feed& feed, const Listener& listener, const Patience& patience,
            const detail::Link& link) {
  auto event = feed.next(patience);
  for (; event; event = feed.next(patience)) {
    try {
      listener(*event);
    } catch (...) {
      link.report({ErrorKind::internal, "a listener threw: " + detail::exception_text()});
    }
  }
  if (patience.check() && event.error().detail != "session") link.report(event.error());
}

Result<Json> change(const Binding& binding, std::string_view method, Object params,
                    const Patience& patience) {
  params["session"] = binding.session();
  return binding.link()->change(method, std::move(params), patience);
}

}  // namespace

Subscription::Subscription() = default;
Subscription::Subscription(Subscription&&) noexcept = default;
Subscription& Subscription::operator=(Subscription&&) noexcept = default;
Subscription::~Subscription() = default;

void Subscription::end() const {
  if (listening_) listening_->stop.request_stop();
}

Waiter::Waiter(std::unique_ptr<detail::Waiting> waiting) : waiting_(std::move(waiting)) {}
Waiter::Waiter(Waiter&&) noexcept = default;
Waiter& Waiter::operator=(Waiter&&) noexcept = default;
Waiter::~Waiter() = default;

Result<Event> Waiter::get() const {
  const std::lock_guard lock(waiting_->getting);
  if (!waiting_->result) {
    waiting_->result = waiting_->find();
    waiting_->feed.reset();
  }
  return *waiting_->result;
}

const std::string& Session::id() const { return binding_->session(); }

Result<SessionInfo> Session::info(const Wait& wait) const {
  const auto session = binding_->link()->call("session/get", {{"session", id()}},
                                              Patience(wait, binding_->detached()));
  SDK_TRY(session);
  return detail::read_session(*session);
}

Result<Sent> Session::send(std::string_view text, const SendOptions& options,
                           const Wait& wait) const {
  const auto sent = change(*binding_, "message/send", detail::send_params(text, options),
                           Patience(wait, binding_->detached()));
  SDK_TRY(sent);
  return detail::read_sent(*sent);
}

Result<Reply> Session::send_and_wait(std::string_view text, const SendOptions& options,
                                     const Wait& wait) const {
  return stream(text, nullptr, options, wait);
}

Result<Reply> Session::stream(std::string_view text, const Listener& listener,
                              const SendOptions& options, const Wait& wait) const {
  const Patience patience(wait, binding_->detached());
  const auto sent = send(text, options, wait);
  SDK_TRY(sent);
  // From just before the message, so it has the events that came ahead of the reply, and those of
  // a send that is replayed.
  Feed feed(binding_->link(), id(), sent->seq);
  TurnWatch watch(sent->message);
  while (true) {
    const auto event = feed.next(patience);
    SDK_TRY(event);
    auto result = watch.take(*event);
    if (listener && watch.is_own(*event)) listener(*event);
    if (result) return std::move(*result);
  }
}

Result<> Session::abort(const Wait& wait) const {
  SDK_TRY(change(*binding_, "turn/stop", {}, Patience(wait, binding_->detached())));
  return {};
}

Result<Subscription> Session::on(Listener listener, const Wait& wait) const {
  if (!listener) return Error{ErrorKind::invalid, "the listener is empty; give a function"};
  Feed feed(binding_->link(), id());
  SDK_TRY(feed.open(Patience(wait, binding_->detached())));
  Subscription subscription;
  subscription.listening_ = std::make_unique<detail::Listening>();
  subscription.listening_->thread =
      std::thread([feed = std::move(feed), listener = std::move(listener), link = binding_->link(),
                   stop = subscription.listening_->stop.get_token(),
                   detached = binding_->detached()]() mutable {
        listen(feed, listener, Patience({.stop = stop}, detached), *link);
      });
  return subscription;
}

Result<Waiter> Session::wait_for(std::string_view type, const WaitForOptions& options) const {
  WaitForOptions filled = options;
  filled.fail_on_error = options.fail_on_error.value_or(true);
  return wait_for([wanted = std::string(type)](const Event& event) { return event.type == wanted; },
                  filled);
}

Result<Waiter> Session::wait_for(Predicate matches, const WaitForOptions& options) const {
  if (!matches) return Error{ErrorKind::invalid, "the predicate is empty; give a function"};
  auto waiting = std::make_unique<detail::Waiting>(*binding_, std::move(matches), options);
  SDK_TRY(waiting->feed->open(Patience({.stop = options.stop}, binding_->detached())));
  return Waiter(std::move(waiting));
}

Result<std::vector<Event>> Session::history(const HistoryOptions& options, const Wait& wait) const {
  const Patience patience(wait, binding_->detached());
  std::vector<Event> history;
  std::int64_t after = options.after;
  for (bool more = true; more && history.size() < options.limit;) {
    const auto page = binding_->link()->call(
        "event/read", {{"session", id()}, {"after", after}, {"limit", kHistoryPageEvents}},
        patience);
    SDK_TRY(page);
    for (const Json& entry : (*page)["events"].items()) {
      after = entry["seq"].integer().value_or(after);
      const std::string type = entry["type"].text();
      const bool belongs = type == MessageAccepted::kType || type == MessageChanged::kType ||
                           type == ItemCompleted::kType;
      if (!belongs || history.size() == options.limit) continue;
      // A copy, since a part would keep the whole page alive.
      history.push_back(detail::read_event(detail::Wire::wrap(detail::Wire::unwrap(entry))));
    }
    more = (*page)["more"].boolean().value_or(false);
  }
  return history;
}

Result<> Session::set_tools(std::vector<Tool> tools, const Wait& wait) const {
  return binding_->set_tools(tools, Patience(wait, binding_->detached()));
}

Result<> Session::set_model(std::string_view model, const Wait& wait) const {
  SDK_TRY(change(*binding_, "session/update", {{"model", model}, {"whenIdle", true}},
                 Patience(wait, binding_->detached())));
  return {};
}

void Session::detach() const {
  // A handler that is dropped may hold this very handle.
  const auto binding = binding_;
  binding->detach();
}

Result<> Session::close(const Wait& wait) const {
  SDK_TRY(change(*binding_, "session/close", {}, Patience(wait, binding_->detached())));
  detach();
  return {};
}

}  // namespace berth::sdk
