#include "copilot/attachment.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "io/system.h"

namespace berth::bridges::copilot {

std::shared_ptr<Company> Bridge::company_of(const std::string& session) {
  const std::scoped_lock lock(mutex);
  std::erase_if(companies, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Company> company = companies[session].lock();
  if (!company) companies[session] = company = std::make_shared<Company>();
  return company;
}

Attachment::Attachment(Bridge& bridge, rpc::Peer& peer, View session, Wishes wishes)
    : bridge_(bridge),
      peer_(peer),
      session_(session["id"].string()),
      id_(id_of(session)),
      is_native_(session["relay"].is_true()),
      wishes_(wishes),
      company_(bridge.company_of(session_)),
      events_(session) {
  const std::scoped_lock lock(company_->mutex);
  company_->members.push_back(this);
}

Attachment::~Attachment() {
  workers_.stop();
  watch_ = {};
  const std::scoped_lock lock(company_->mutex);
  std::erase(company_->members, this);
  company_->tools.erase(this);
}

Result<Json> Attachment::call(std::string_view method, Object params, const std::stop_token& stop) {
  params["session"] = session_;
  return bridge_.link.call(method, params, stop);
}

Result<Json> Attachment::change(std::string_view method, Object params,
                                const std::stop_token& stop) {
  params["session"] = session_;
  return bridge_.link.change(method, std::move(params), stop);
}

Result<> Attachment::change_when_idle(Object change, const std::stop_token& stop) {
  change["whenIdle"] = true;
  const auto changed = std::make_shared<std::promise<Result<Json>>>();
  std::future<Result<Json>> result = changed->get_future();
  BERTH_TRY(workers_.run([this, change, changed](const std::stop_token& closing) {
    changed->set_value(this->change("session/update", change, closing));
  }));
  const auto waits = [&](View session) {
    return session["pending"]["model"].json() == change["model"];
  };
  BERTH_TRY(await_session(bridge_.link, session_, result, waits, stop));
  if (is_ready(result)) BERTH_TRY(result.get());
  return {};
}

Result<std::int64_t> Attachment::follow(std::int64_t seq, const std::stop_token& stop) {
  std::int64_t count = 0;
  std::map<std::string, std::pair<Json, Object>> open;
  BERTH_TRY(bridge_.link.read(
      session_, 0, seq,
      [&](View event) {
        const std::vector<Object> told = events_.translate(event);
        count += std::ranges::count_if(
            told, [](const Object& one) { return !one.contains("ephemeral"); });
        const View data = event["data"];
        if (event["type"].text() == "ask.opened")
          open[data["ask"].string()] = {data.json(), told.back()};
        if (event["type"].text() == "ask.resolved") open.erase(data["ask"].string());
      },
      stop));
  for (const auto& [id, ask] : open) {
    pass_on(ask.second);
    on_ask(ask.first);
  }
  cursor_ = seq;
  watch_ = bridge_.link.watch(
      {session_, seq, bridge_.client, [this](View event) { on_event(event); },
       [this](const Error& error) {
         tell("session.error", {{"errorType", "query"}, {"message", error.message}});
         const std::scoped_lock lock(mutex_);
         cursor_ = std::numeric_limits<std::int64_t>::max();
         moved_.notify_all();
       }});
  return count;
}

Result<> Attachment::catch_up(const std::stop_token& stop) {
  const auto page = call(
      "event/read", {{"before", std::numeric_limits<std::int64_t>::max()}, {"limit", 1}}, stop);
  BERTH_TRY(page);
  const std::int64_t last = View(*page)["events"].at(0)["seq"].integer().value_or(0);
  std::unique_lock lock(mutex_);
  moved_.wait(lock, stop, [&] { return cursor_ >= last; });
  return {};
}

void Attachment::tell(std::string_view type, Object data) {
  std::unique_lock lock(mutex_);
  const Object event = events_.make(type, std::move(data), io::now().wall, io::random_uuid());
  lock.unlock();
  pass_on(event);
}

void Attachment::pass_on(const Object& event) {
  const bool is_delta = View(event.at("type")).text().ends_with("_delta");
  if (is_delta && !(event.contains("agentId") ? wishes_.subagent_deltas : wishes_.deltas)) return;
  peer_.notify("session.event", Object{{"sessionId", id_}, {"event", event}});
}

void Attachment::on_event(View event) {
  const std::string_view type = event["type"].text();
  const View data = event["data"];
  if (type == "turn.started") {
    const std::scoped_lock lock(sending_);
    is_own_turn_ = own_messages_.contains(data["message"].string());
  } else if (type == "message.changed" && !is_one_of(data["state"].text(), {"queued", "held"})) {
    const std::scoped_lock lock(sending_);
    own_messages_.erase(data["message"].string());
  }
  std::unique_lock lock(mutex_);
  const std::vector<Object> told = events_.translate(event);
  lock.unlock();
  // Another program's call is not for this one's handler of the same name.
  const bool is_ours = !data["client"] || data["client"].text() == bridge_.client;
  if (is_ours) std::ranges::for_each(told, [this](const Object& one) { pass_on(one); });
  if (type == "agent.requested" && is_ours) on_request(data);
  if (type == "ask.opened" && !data["automatic"].is_true()) on_ask(data);
  if (type == "ask.resolved") {
    if (const auto question = questions_.extract(data["ask"].string()))
      question.mapped().request_stop();
  }
  lock.lock();
  cursor_ = event["seq"].integer().value_or(0);
  moved_.notify_all();
}

bool Attachment::nobody_wants(bool Wishes::* wish) {
  const std::scoped_lock lock(company_->mutex);
  return std::ranges::none_of(company_->members,
                              [&](const Attachment* one) { return one->wishes_.*wish; });
}

void Attachment::on_ask(View ask) {
  const bool is_question = ask["kind"].text() == "question";
  Result<> begun;
  if (is_question && wishes_.questions) {
    begun = workers_.run([this, kept = ask.json(), resolved = questions_[ask["ask"].string()]](
                             const std::stop_token& stop) mutable {
      const std::stop_callback on_close(stop, [&] { resolved.request_stop(); });
      put_questions(kept, resolved.get_token());
    });
  } else if (is_own_turn_ &&
             nobody_wants(is_question ? &Wishes::questions : &Wishes::permissions)) {
    // The program said that it has no way to answer, and Copilot then denies.
    (void)change("ask/answer", {{"ask", ask["ask"].text()}, {"decision", "deny"}},
                 workers_.token());
  }
  if (!begun)
    tell("session.warning", {{"warningType", "berth"}, {"message", begun.error().message}});
}

void Attachment::put_questions(const Json& ask, const std::stop_token& stop) {
  Object answer{{"ask", View(ask)["ask"].text()}, {"answers", Array{}}};
  for (const View question : View(ask)["questions"].items()) {
    Object params = question_of(question);
    params["sessionId"] = id_;
    const auto reply = peer_.call("userInput.request", std::move(params), {stop});
    // With its client gone, it stays open for another.
    if (!reply && is_one_of(reply.error().what, {"stop", "peer"})) return;
    if (!reply) {
      answer = {{"ask", View(ask)["ask"].text()}, {"decision", "deny"}};
      break;
    }
    answer["answers"].as_array().emplace_back(View(*reply)["answer"].text());
  }
  (void)change("ask/answer", std::move(answer), stop);
}

void Attachment::on_request(View request) {
  std::unique_lock lock(company_->mutex);
  const auto hooked = std::ranges::find_if(
      company_->members, [](const Attachment* one) { return one->wishes_.hooks; });
  if (this != (hooked != company_->members.end() ? *hooked : company_->members.front())) return;
  lock.unlock();
  const std::string call = request["call"].string();
  Object params = request["params"].object();
  if (params.contains("sessionId")) params["sessionId"] = id_;
  const Result<> begun = workers_.run(
      [this, call, method = request["method"].string(), params](const std::stop_token& stop) {
        const auto reply = peer_.call(method, params, {stop});
        (void)change("agent/answer",
                     {{"call", call},
                      {reply ? "result" : "error", reply ? *reply : Json(reply.error().message)}},
                     stop);
      });
  if (!begun)
    (void)change("agent/answer", {{"call", call}, {"error", begun.error().message}},
                 workers_.token());
}

Result<> Attachment::set_tools(Array tools, const std::stop_token& stop) {
  const std::scoped_lock in_order(company_->changing_tools);
  std::unique_lock lock(company_->mutex);
  Array all;
  for (const Attachment* member : company_->members) {
    const Array& own = member == this ? tools : company_->tools[member];
    all.insert(all.end(), own.begin(), own.end());
  }
  lock.unlock();
  BERTH_TRY(change("tool/set", {{"tools", std::move(all)}, {"client", bridge_.client}}, stop));
  lock.lock();
  company_->tools[this] = std::move(tools);
  return {};
}

Result<Json> Attachment::send(Object message, const std::stop_token& stop) {
  const std::scoped_lock lock(sending_);
  auto sent = change("message/send", std::move(message), stop);
  if (sent) own_messages_.insert(View(*sent)["message"].string());
  return sent;
}

}  // namespace berth::bridges::copilot
