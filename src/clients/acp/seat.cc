#include "acp/seat.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.h"
#include "connection/commands.h"
#include "protocols/acp.h"
#include "protocols/mcp.h"

namespace berth::bridges::acp {

Seat::Seat(client::Client& daemon, rpc::Peer& peer, View session, bool has_forms)
    : daemon_(daemon),
      peer_(peer),
      session_(session["id"].string()),
      number_(session["number"].integer().value_or(0)),
      has_forms_(has_forms),
      first_mode_(session["modes"].at(0).string()),
      mode_(session["mode"].string()),
      forgotten_(api::forgotten_turns(session)) {}

Seat::~Seat() {
  workers_.stop();
  watch_ = {};
  if (prompt_) end_prompt(prompt_response(prompt_->id, {api::Outcome::interrupted}));
}

Result<Json> Seat::change(std::string_view method, Object params, const std::stop_token& stop) {
  params["session"] = session_;
  return daemon_.change(method, std::move(params), {stop});
}

void Seat::show(const std::vector<Object>& updates) {
  for (const Object& update : updates)
    peer_.notify("session/update", Object{{"sessionId", session_}, {"update", update}});
}

Result<> Seat::catch_up(bool replays, const std::stop_token& stop) {
  auto open = daemon_.request(session_, api::ListAsks{}, {stop});
  BERTH_TRY(open);
  seq_ = open->seq;
  open_asks_ = std::move(open->asks);
  BERTH_TRY(daemon_.replay(session_, seq_,
                           [&](const api::Event& event) {
                             const std::vector<Object> updates = updates_.translate(event);
                             if (replays && !forgotten_.contains(event.turn.value_or("")))
                               show(updates);
                           },
                           {stop}));
  const std::vector<Object> held = updates_.go_live();
  if (replays) show(held);
  return {};
}

void Seat::show_commands() {
  // With too much to do it is left for the next turn's end.
  std::ignore = workers_.run_in_order("commands", [this](const std::stop_token& stop) {
    const auto listed = client::commands_of(daemon_, session_, {stop});
    if (!listed) return;
    const Object update = protocols::acp::commands_update(listed->commands);
    if (!listed->pending && std::exchange(commands_, update) != update) show({update});
  });
}

void Seat::follow() {
  show_commands();
  for (const api::OpenAsk& ask : std::exchange(open_asks_, {})) on_ask(opening_of(ask));
  watch_ = daemon_.follow(session_, {seq_})
               .watch(std::bind_front(&Seat::on_event, this), [this](const Error& error) {
                 const std::scoped_lock lock(mutex_);
                 if (prompt_) end_prompt(protocols::acp::error_reply(prompt_->id, error));
               });
}

Result<> Seat::prompt(const Json& id, View params, const std::stop_token& stop) {
  auto message = message_from(params);
  BERTH_TRY(message);
  // In ACP a prompt runs a command by starting with its name.
  if (const auto command = api::command_in(View(message->at("text")).text())) {
    const auto listed = client::commands_of(daemon_, session_, {stop});
    BERTH_TRY(listed);
    if (command->command == api::kCompact ||
        std::ranges::count(listed->commands, command->command, &api::AgentCommand::name) > 0)
      merge(*message, encode_object(*command));
  }
  const std::scoped_lock lock(mutex_);
  if (prompt_)
    return fail(ErrorKind::busy, "this session has a prompt open; wait for it, or cancel it");
  const auto sent = change("message/send", std::move(*message), stop);
  BERTH_TRY(sent);
  prompt_ = {id, api::MessageWatch(View(*sent)["message"].string())};
  return {};
}

void Seat::cancel(const std::stop_token& stop, std::string_view turn) {
  std::unique_lock lock(mutex_);
  if (!prompt_ || (!turn.empty() && turn != prompt_->watch.turn())) return;
  const api::Cancel cancel{{prompt_->watch.message()}};
  lock.unlock();
  (void)daemon_.request(session_, cancel, {stop});
}

void Seat::on_mode(const std::string& mode) {
  if (std::exchange(mode_, mode) == mode) return;
  show({{{"sessionUpdate", "current_mode_update"},
         {"currentModeId", mode.empty() ? first_mode_ : mode}}});
}

void Seat::on_event(const api::Event& event) {
  const std::scoped_lock lock(mutex_);
  if (prompt_) updates_.omit(prompt_->watch.message());
  show(updates_.translate(event));
  if (const auto ask = event.as<api::events::AskOpened>(); ask && !ask->automatic) on_ask(event);
  if (const auto resolved = event.as<api::events::AskResolved>()) {
    if (const auto ask = asks_.extract(resolved->ask)) ask.mapped().request_stop();
  }
  if (const auto changed = event.as<api::events::SessionChanged>()) on_mode(changed->mode);
  if (event.is<api::events::TurnEnded>()) show_commands();
  if (prompt_) watch_prompt(event);
}

void Seat::watch_prompt(const api::Event& event) {
  Prompt& prompt = prompt_.value();
  Result<> followed = prompt.watch.take(event);
  if (const auto& end = prompt.watch.end()) return end_prompt(prompt_response(prompt.id, *end));
  // A message that the agent rejects has a turn, whose end says why.
  if (followed || prompt.watch.is_in_turn(event)) return;
  Error& problem = followed.error();
  if (problem.what != "held")
    return end_prompt(prompt_response(prompt.id, {api::Outcome::interrupted}));
  problem.message += fmt::format("; `berth queue {} resume` runs it", number_);
  end_prompt(protocols::acp::error_reply(prompt.id, problem));
}

void Seat::end_prompt(const Object& response) {
  peer_.send(response);
  prompt_.reset();
}

void Seat::on_ask(const api::Event& event) {
  const View ask = event.data;
  const std::string id = ask["ask"].string();
  if (ask["kind"].text() == "approval" || has_forms_) {
    const Result<> begun = workers_.run(
        [this, kept = event, resolved = asks_[id]](const std::stop_token& stop) mutable {
          const std::stop_callback on_close(stop, [&] { resolved.request_stop(); });
          put_ask(kept, resolved.get_token());
        });
    if (begun) return;
  }
  const std::string text = fmt::format(
      "\n\n{}\n\nThis editor cannot answer that. `berth asks` shows it, and how to: it is {} of "
      "session {}.\n\n",
      ask["title"].text(), id, number_);
  show({{{"sessionUpdate", "agent_message_chunk"},
         {"messageId", id},
         {"content", protocols::mcp::text_block(text)}}});
}

void Seat::put_ask(const api::Event& event, const std::stop_token& stop) {
  const View ask = event.data;
  const bool is_approval = ask["kind"].text() == "approval";
  const auto questions =
      decode<std::vector<api::Question>>(ask["questions"]).value_or(std::vector<api::Question>{});
  Object params = is_approval ? permission_request(ask) : protocols::acp::form_for(questions);
  params["sessionId"] = session_;
  const auto reply =
      peer_.call(is_approval ? "session/request_permission" : "elicitation/create",
                 std::move(params), {.stop = stop, .cancel_method = "$/cancel_request"});
  // With the editor gone, it stays open.
  if (!reply && is_one_of(reply.error().what, {"stop", "peer"})) return;
  const Json given = reply.value_or(Json());
  // An editor that cancels its prompt says this of every ask, so another client's stays open. A
  // denial ahead of the Stop would let the agent go on.
  if (View(given)["outcome"]["outcome"].text() == "cancelled")
    return cancel(stop, event.turn.value_or(""));
  Object answer = is_approval ? decision_from(given) : answers_from(given, questions.size());
  answer["ask"] = ask["ask"].text();
  (void)change("ask/answer", std::move(answer), stop);
}

}  // namespace berth::bridges::acp
