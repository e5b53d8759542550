// The methods that change no session.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "agents/agents.h"
#include "agents/launch.h"
#include "base/text.h"
#include "calls/api.h"
#include "calls/params.h"
#include "io/file.h"
#include "io/service.h"
#include "rpc/message.h"

namespace berth::daemon {
namespace {

constexpr std::int64_t kDefaultPageEvents = 200;
constexpr std::int64_t kMaxPageEvents = 10'000;
constexpr std::size_t kMaxPageBytes = 4 * kMiB;  // Unless its only event is larger.

constexpr std::size_t kMaxTypesBytes = kKiB;

struct Nothing {};
BOOST_DESCRIBE_STRUCT(Nothing, (), ())

struct ListSessions {
  bool all = false;
};
BOOST_DESCRIBE_STRUCT(ListSessions, (), (all))

struct OfSession {
  Json session;
};
BOOST_DESCRIBE_STRUCT(OfSession, (), (session))

struct OpenCommand : OfSession {
  std::string remote;
};
BOOST_DESCRIBE_STRUCT(OpenCommand, (OfSession), (remote))

struct Subscribe : OfSession {
  std::optional<std::uint64_t> after;
  std::string client;
  std::vector<std::string> types;
};
BOOST_DESCRIBE_STRUCT(Subscribe, (OfSession), (after, client, types))

struct Unsubscribe {
  std::int64_t subscription = 0;
};
BOOST_DESCRIBE_STRUCT(Unsubscribe, (), (subscription))

struct ReadEvents : Subscribe {
  std::optional<std::uint64_t> before;
  std::int64_t limit = kDefaultPageEvents;
};
BOOST_DESCRIBE_STRUCT(ReadEvents, (Subscribe), (before, limit))

Result<> check_types(const std::vector<std::string>& types) {
  if (print_json(encode(types)).size() <= kMaxTypesBytes) return {};
  return fail(ErrorKind::too_large, "types is too long; name each type of event once");
}

}  // namespace

const std::map<std::string, Api::Read>& Api::reads() {
  static const std::map<std::string, Read> kReads{
      {"hello", &Api::hello},
      {"daemon/stop", &Api::stop_daemon},
      {"agent/list", &Api::list_agents},
      {"account/list", &Api::list_accounts},
      {"account/login", &Api::login},
      {"session/command", &Api::open_command},
      {"session/list", &Api::list_sessions},
      {"session/get", &Api::get_session},
      {"queue/list", &Api::list_queue},
      {"ask/list", &Api::list_asks},
      {"tool/list", &Api::list_tools},
      {"event/subscribe", &Api::subscribe},
      {"event/unsubscribe", &Api::unsubscribe},
      {"event/read", &Api::read_events},
  };
  return kReads;
}

void Api::read(Client& client, Request request) {
  const auto method = reads().find(request.method);
  if (method == reads().end()) {
    client.reply(request.id,
                 fail(ErrorKind::unsupported, fmt::format("there is no method {}; hello lists them",
                                                          headline(request.method, kKiB))),
                 rpc::kMethodNotFound);
    return;
  }
  // A client that retries every call under a key need not know which ones change something.
  request.params.erase("opId");
  client.reply(request.id, guarded(context_, request.method, [&] {
                 return (this->*method->second)(client, std::move(request.params));
               }));
}

Result<std::string> Api::hello(Client&, Object) {
  Array methods;
  for (const auto& method : reads()) methods.emplace_back(method.first);
  for (const auto& method : slow_reads()) methods.emplace_back(method.first);
  for (const auto& method : changes()) methods.emplace_back(method.first);
  return with_seq({{"version", BERTH_VERSION},
                   {"capabilities", std::move(methods)},
                   {"journal", context_.journal.id()},
                   {"pid", io::process_id()}});
}

Result<std::string> Api::stop_daemon(Client&, Object params) {
  BERTH_TRY(read_params<Nothing>(std::move(params)));
  BERTH_TRY(io::open_for_append(context_.paths.stopped()));
  should_stop_ = true;
  return "{}";
}

Result<std::string> Api::list_agents(Client&, Object params) {
  const auto given = read_checked<Whereabouts>(std::move(params));
  BERTH_TRY(given);
  auto agents = daemon::list_agents(context_.paths, given->cwd, given->env);
  BERTH_TRY(agents);
  return print_json(Object{{"agents", std::move(*agents)}});
}

Result<std::string> Api::list_sessions(Client&, Object params) {
  const auto given = read_params<ListSessions>(std::move(params));
  BERTH_TRY(given);
  const auto all = sessions_.list(given->all);
  BERTH_TRY(all);
  std::vector<std::string_view> views;
  for (Hosted* hosted : *all) views.emplace_back(hosted->printed_view());
  return fmt::format(R"({{"sessions":[{}],"seq":{}}})", fmt::join(views, ","),
                     context_.journal.head());
}

Result<std::string> Api::get_session(Client&, Object params) {
  const auto hosted = session_in(std::move(params));
  BERTH_TRY(hosted);
  return with_seq((*hosted)->session().view());
}

Result<std::string> Api::open_command(Client&, Object params) {
  const auto given = read_params<OpenCommand>(std::move(params));
  BERTH_TRY(given);
  const auto hosted = sessions_.find(given->session);
  BERTH_TRY(hosted);
  const core::State& state = (*hosted)->state();
  if (given->remote.empty() && state.process.phase != core::Phase::external) {
    return fail(ErrorKind::conflict,
                fmt::format("{} is not lent; call session/lend first", core::label_of(state)));
  }
  auto command = (*hosted)->setup().and_then([&](const adapters::Setup& setup) {
    return daemon::open_command(context_.paths, state, setup, given->remote);
  });
  BERTH_TRY(command);
  if (given->remote.empty()) command->environment[keeper::kMarker] = (*hosted)->keeper_name();
  return print_json(Object{{"command", describe(*command)}});
}

Result<std::string> Api::list_queue(Client&, Object params) {
  const auto hosted = session_in(std::move(params));
  BERTH_TRY(hosted);
  return with_seq({{"messages", (*hosted)->session().queue().list()}});
}

Result<std::string> Api::list_asks(Client&, Object params) {
  const auto given = read_params<OfSession>(std::move(params));
  BERTH_TRY(given);
  const auto number = number_of(given->session);
  BERTH_TRY(number);
  const auto open = sessions_.list(false);
  BERTH_TRY(open);
  Array asks;
  for (const Hosted* hosted : *open) {
    const core::State& state = hosted->state();
    if (*number != 0 && state.number != *number) continue;
    for (const core::Ask& ask : state.asks.open) asks.push_back(core::describe(state, ask));
  }
  return with_seq({{"asks", std::move(asks)}});
}

Result<std::string> Api::list_tools(Client&, Object params) {
  const auto hosted = session_in(std::move(params));
  BERTH_TRY(hosted);
  const core::Host& host = (*hosted)->state().host;
  Object listing{{"tools", encode(host.tools)},
                 {"present", context_.presence.has((*hosted)->state().number, host.client)}};
  put(listing, "client", host.client);
  return with_seq(std::move(listing));
}

Result<std::string> Api::subscribe(Client& client, Object params) {
  const auto given = read_params<Subscribe>(std::move(params));
  BERTH_TRY(given);
  BERTH_TRY(check_client(given->client));
  BERTH_TRY(check_types(given->types));
  const auto number = number_of(given->session);
  BERTH_TRY(number);
  const auto after = static_cast<std::int64_t>(given->after.value_or(context_.journal.head()));
  const auto id = client.subscribe(*number, after, given->client, given->types);
  BERTH_TRY(id);
  return print_json(Object{{"subscription", *id}, {"seq", after}});
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it has to fit the table.
Result<std::string> Api::unsubscribe(Client& client, Object params) {
  const auto given = read_params<Unsubscribe>(std::move(params));
  BERTH_TRY(given);
  BERTH_TRY(client.unsubscribe(given->subscription));
  return "{}";
}

Result<std::string> Api::read_events(Client&, Object params) {
  const auto given = read_params<ReadEvents>(std::move(params));
  BERTH_TRY(given);
  BERTH_TRY(check_types(given->types));
  if (given->limit < 1 || given->limit > kMaxPageEvents) {
    return fail(ErrorKind::invalid, fmt::format("limit must be from 1 to {}", kMaxPageEvents));
  }
  const auto number = number_of(given->session);
  BERTH_TRY(number);
  const journal::EventRange range{*number, static_cast<std::int64_t>(given->after.value_or(0)),
                                  static_cast<std::int64_t>(given->before.value_or(INT64_MAX)),
                                  given->before && !given->after};
  std::vector<std::string> events;
  std::size_t bytes = 0;
  bool more = false;
  BERTH_TRY(context_.journal.read(range, [&](const journal::EventRow& event) {
    if (!is_among(given->types, event.type)) return true;
    bytes += event.data.size();
    more = std::ssize(events) == given->limit || (!events.empty() && bytes > kMaxPageBytes);
    if (!more) append_event(events.emplace_back(), event);
    return !more;
  }));
  if (range.newest_first) std::ranges::reverse(events);
  return fmt::format(R"({{"events":[{}],"more":{},"seq":{}}})", fmt::join(events, ","), more,
                     context_.journal.head());
}

Result<Hosted*> Api::session_in(Object params) {
  const auto given = read_params<OfSession>(std::move(params));
  BERTH_TRY(given);
  return sessions_.find(given->session);
}

Result<std::int64_t> Api::number_of(View reference) {
  if (!reference) return 0;
  return sessions_.find(reference).map([](const Hosted* hosted) { return hosted->state().number; });
}

std::string Api::with_seq(Object listing) const {
  listing["seq"] = context_.journal.head();
  return print_json(listing);
}

}  // namespace berth::daemon
