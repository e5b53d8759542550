// The course of a call that a client answers: a host tool's, or a request that is relayed.
//
//   check the arguments -> ask for approval -> tool.called -> the first answer -> tool.settled
#include <fmt/format.h>

#include <algorithm>

#include "core/session.h"
#include "schema/schema.h"

namespace berth::core {
namespace {

// Starts the key of an ask that is the core's own, and none of the adapter's.
constexpr std::string_view kOwnAsk = "berth:call ";

}  // namespace

bool Session::is_own(const std::string& ask_key) { return ask_key.starts_with(kOwnAsk); }

Session::Verdict Session::on(const ReplaceTools& replace, const std::string&) {
  BERTH_TRY(check_open());
  Host& host = state_.host;
  if (replace.tools != host.tools) {
    BERTH_TRY(check_tools_can_change());
    host.tools = replace.tools;
    state_.process.has_old_tools = true;
  }
  host.client = replace.client;
  ToolNames names;
  for (const Tool& tool : host.tools) names.tools.push_back(tool.name);
  return encode_object(names);
}

Result<> Session::check_tools_can_change() const {
  const std::string& agent = state_.settings.agent;
  if (state_.life == Life::creating) {
    return fail(ErrorKind::busy,
                fmt::format("{} has not yet said what it can do; retry once it is ready", agent));
  }
  if (!state_.capabilities.tools) {
    return fail(
        ErrorKind::unsupported,
        fmt::format("an earlier berth launched this {}; relaunch it to give it tools", agent));
  }
  const bool is_empty = state_.history == History::none && !state_.origin;
  if (state_.capabilities.set_tools || is_empty) return {};
  return fail(ErrorKind::unsupported,
              fmt::format("{} keeps the tools that its conversation began with; create a session "
                          "with the new ones",
                          agent));
}

// Before the turn's message goes out.
void Session::give_tools(Turn& turn) {
  if (state_.host.support.taken != ToolsTaken::any_time) {
    if (!state_.intent) intend({.relaunch = true});
    return advance_intent();
  }
  state_.process.has_old_tools = false;
  turn.sets_tools = true;
  step_.commands.emplace_back(SetTools{state_.host.tools});
  enter(Phase::configuring);
}

Session::Verdict Session::on(const CallTool& call, const std::string& op) {
  if (!state_.turn || is_unsent(*state_.turn)) {
    return fail(ErrorKind::conflict,
                fmt::format("{} is in no turn; a tool is called during one", label_of(state_)));
  }
  begin_call({.op = op}, {.name = call.name, .arguments = call.arguments});
  return std::nullopt;
}

void Session::on(const ToolCalled& called) {
  turn_for_output();
  begin_call({.key = called.key, .subagent = called.subagent}, called);
}

Result<const Tool*> Session::check_call(const ToolCalled& called, const Json& arguments) const {
  const std::vector<Tool>& tools = state_.host.tools;
  const auto tool = std::ranges::find(tools, called.name, &Tool::name);
  if (tool == tools.end()) return fail(ErrorKind::invalid, "This tool is no longer offered.");
  if (state_.host.calls.size() == kMaxOpenCalls) {
    return fail(ErrorKind::busy, "Too many calls are open. Wait for some to end.");
  }
  if (print_json(arguments).size() > kMaxArgumentsBytes ||
      depth_of(arguments) > kMaxFrameDepth / 2) {
    return fail(ErrorKind::too_large, "The arguments are too large. Send less.");
  }
  BERTH_TRY(check_arguments(tool->schema, arguments));
  return &*tool;
}

void Session::begin_call(HostCall call, const ToolCalled& called) {
  if (state_.turn.value().stop) return give_result(call, CallStatus::cancelled, "");
  const Json arguments = called.arguments.is_null() ? Object{} : called.arguments;
  const auto tool = check_call(called, arguments);
  if (!tool) return give_result(call, CallStatus::failed, tool.error().message);
  call.id = fmt::format("c{}", ++state_.host.count);
  call.terminal = (*tool)->terminal && call.subagent.empty();
  const Item* item = items_.find(called.item);
  call.unapproved = {call.id, called.name, View(arguments).object(),
                     item != nullptr ? item->id : ""};
  HostCall& kept = state_.host.calls.emplace_back(std::move(call));
  if ((*tool)->skip_permission) return announce_call(kept);
  on(AskRaised{.key = std::string(kOwnAsk) + kept.id,
               .item = called.item,
               .fields = {{"name", called.name},
                          {"title", called.name},
                          {"input", arguments},
                          {"cwd", nullptr},
                          {"call", kept.id}},
               .subagent = kept.subagent});
}

void Session::announce_call(HostCall& call) {
  events::ToolCalled called = std::exchange(call.unapproved, std::nullopt).value();
  called.client = call.client = state_.host.client;
  step_.emit(called, state_.turn.value().id, call.subagent);
}

// The answers to the core's own asks are for it, and not for the adapter.
void Session::take_own_answers() {
  std::vector<Resolve> answers;
  std::erase_if(step_.commands, [&](const Command& command) {
    const auto* resolve = std::get_if<Resolve>(&command);
    if (resolve != nullptr && is_own(resolve->key)) answers.push_back(*resolve);
    return resolve != nullptr && is_own(resolve->key);
  });
  for (const Resolve& answer : answers) {
    const std::string id = answer.key.substr(kOwnAsk.size());
    const auto call = std::ranges::find(state_.host.calls, id, &HostCall::id);
    if (call == state_.host.calls.end()) continue;
    if (answer.decision != Decision::deny) {
      announce_call(*call);
    } else {
      end_call(
          id, CallStatus::failed,
          "The user denied this." + (answer.reason.empty() ? "" : " Reason: " + answer.reason));
    }
  }
}

Result<const HostCall*> Session::find_call(const std::string& id, bool relayed) const {
  const auto call = std::ranges::find(state_.host.calls, id, &HostCall::id);
  const bool is_open = call != state_.host.calls.end();
  if (is_open && !call->unapproved && call->relayed == relayed) return &*call;
  if (!is_open && was_issued(id, 'c', state_.host.count)) {
    return fail(ErrorKind::conflict,
                fmt::format("call {} has already ended; the log shows how", id));
  }
  return not_found(
      "call", fmt::format("no call {} waits for this answer; use the id from {}", fit_note(id),
                          relayed ? events::AgentRequested::kType : events::ToolCalled::kType));
}

Session::Verdict Session::on(const AnswerTool& answer, const std::string&) {
  const auto call = find_call(answer.call, false);
  BERTH_TRY(call);
  if ((*call)->terminal && !answer.failed && !state_.host.support.terminal) {
    state_.turn.value().is_concluding = true;
  }
  end_call(answer.call, answer.failed ? CallStatus::failed : CallStatus::completed, answer.text);
  return encode_object(CallId{answer.call});
}

// The agent has taken in a terminal tool's result, and would go on.
void Session::conclude() {
  if (!state_.turn || !std::exchange(state_.turn->is_concluding, false) || state_.turn->stop)
    return;
  stop_turn();
  state_.turn.value().stop.value().concludes = true;
  step_.stopped_turn.clear();
}

void Session::on(const CallWithdrawn& withdrawn) {
  const auto call = std::ranges::find(state_.host.calls, withdrawn.key, &HostCall::key);
  if (withdrawn.key.empty() || call == state_.host.calls.end()) return;
  call->key.clear();
  asks_.withdraw(std::string(kOwnAsk) + call->id);
  end_call(call->id, CallStatus::cancelled, "");
}

void Session::end_call(std::string id, CallStatus status, const std::string& text) {
  const auto found = std::ranges::find(state_.host.calls, id, &HostCall::id);
  const HostCall call = std::move(*found);
  state_.host.calls.erase(found);
  last_output_ = now_.steady;
  if (!call.unapproved && !call.relayed) {
    step_.emit_as<events::ToolSettled>(fit_fields(events::ToolSettled{std::move(id), status, text}),
                                       state_.turn.value().id, call.subagent);
  }
  give_result(call, status, text);
}

void Session::give_result(const HostCall& call, CallStatus status, std::string text) {
  if (status == CallStatus::cancelled) text = "The call was cancelled. It may or may not have run.";
  const bool failed = status != CallStatus::completed;
  if (!call.op.empty()) {
    step_.replies.push_back({call.op, encode_object(ToolOutput{text, failed})});
  } else if (call.relayed) {
    step_.commands.emplace_back(Respond{.key = call.key, .error = std::move(text)});
  } else if (!call.key.empty()) {
    step_.commands.emplace_back(
        ToolResult{call.key, std::move(text), failed, call.terminal && !failed});
  }
}

void Session::end_calls_if(const std::function<bool(const HostCall&)>& matches, CallStatus status,
                           const std::string& text) {
  std::vector<std::string> ids;
  for (const HostCall& call : state_.host.calls) {
    if (matches(call)) ids.push_back(call.id);
  }
  for (std::string& id : ids) end_call(std::move(id), status, text);
}

void Session::cancel_tool_calls() {
  end_calls_if([](const HostCall& call) { return !call.relayed; }, CallStatus::cancelled);
}

void Session::attend(const std::function<bool(const std::string& client)>& is_here, Time now) {
  for (HostCall& call : state_.host.calls) {
    if (call.unapproved || is_here(call.client)) {
      call.gives_up.reset();
    } else if (!call.gives_up) {
      call.gives_up = now.steady + kOwnerGrace;
    }
  }
}

Session::Verdict Session::on(const Relay& relay, const std::string& op) {
  BERTH_TRY(check_open());
  if (!state_.settings.relay) {
    return fail(ErrorKind::unsupported,
                fmt::format("{} relays nothing; create a session with relay", label_of(state_)));
  }
  if (state_.loan) return fail(ErrorKind::busy, "the agent's own UI is open; quit it first");
  state_.waiters.push_back({op, Until::relayed, relay});
  return std::nullopt;
}

void Session::send_relays() {
  if (state_.process.phase != Phase::ready) return;
  for (Waiter& waiter : state_.waiters) {
    if (auto relay = std::exchange(waiter.unsent, std::nullopt)) {
      step_.commands.emplace_back(Request{waiter.op, relay->method, std::move(relay->params)});
    }
  }
}

void Session::on(const Responded& responded) {
  if (std::erase_if(state_.waiters, [&](const Waiter& one) { return one.op == responded.op; }) >
      0) {
    step_.replies.push_back({responded.op, responded.response});
  }
}

void Session::on(const Requested& requested) {
  HostCall call{.key = requested.key, .client = state_.host.client, .relayed = true};
  if (state_.host.calls.size() == kMaxOpenCalls) {
    return give_result(call, CallStatus::failed, "too many requests are open");
  }
  call.id = fmt::format("c{}", ++state_.host.count);
  step_.emit_as<events::AgentRequested>(
      fit_fields(events::AgentRequested{call.id, requested.method, requested.params, call.client}));
  state_.host.calls.push_back(std::move(call));
}

Session::Verdict Session::on(const AnswerRequest& answer, const std::string&) {
  const auto call = find_call(answer.call, true);
  BERTH_TRY(call);
  step_.commands.emplace_back(Respond{(*call)->key, answer.result, answer.error});
  std::erase_if(state_.host.calls, [&](const HostCall& one) { return one.id == answer.call; });
  return encode_object(CallId{answer.call});
}

void Session::on(const Notified& notified) {
  step_.emit_as<events::AgentNotified>(
      fit_fields(events::AgentNotified{notified.method, notified.params}));
}

// What was not sent yet waits for the next process, unless this one never got ready.
void Session::drop_relays(bool unsent_too) {
  std::erase_if(state_.host.calls, [](const HostCall& call) { return call.relayed; });
  std::erase_if(state_.waiters, [&](const Waiter& waiter) {
    if (waiter.until != Until::relayed || (waiter.unsent && !unsent_too)) return false;
    step_.replies.push_back(
        {waiter.op, fail(ErrorKind::agent, "the agent ended before it answered; try again")});
    return true;
  });
}

}  // namespace berth::core
