#include "agent/loop.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent/own_tools.h"

namespace berth::builtin {
namespace {

using api::Cause;
using api::Outcome;
using models::BlockKind;
using models::Finish;
using models::Role;

constexpr std::int64_t kCompactAtPercent = 80;
// Half of what a token usually holds, which leaves room for dense text and for the summary.
constexpr std::size_t kTranscriptBytesPerToken = 2;
constexpr int kMaxCompactionTries = 4;

Ending failure(api::Fault fault) { return {Outcome::failed, std::move(fault)}; }

}  // namespace

Loop::Loop(Turn& turn, Context& context, Conversation& conversation, Steers& steers)
    : turn_(turn), context_(context), conversation_(&conversation), steers_(&steers) {}

Loop::Loop(Turn& turn, Context& context, std::string subagent)
    : turn_(turn), context_(context), subagent_(std::move(subagent)) {}

Result<> Loop::begin(std::vector<models::Block> request) {
  request_ = request;
  return keep({.message = models::Message{.blocks = std::move(request)}});
}

Ending Loop::run() {
  Briefing briefing = turn_.briefing;
  briefing.is_subagent = !subagent_.empty();
  system_ = system_prompt(briefing);
  while (true) {
    const Result<Step> next = step();
    if (!next) return failure({Cause::internal, next.error().message});
    if (const Step& ending = *next) return *ending;
  }
}

Ending Loop::compact_now(const std::string& wishes) {
  if (context_.messages().empty())
    return failure({Cause::refusal, "there is nothing to compact yet"});
  const models::Reply reply = compact(wishes);
  if (reply.finish == Finish::stopped)
    return limit_reached().value_or(Ending{Outcome::interrupted});
  return reply.finish == Finish::done ? Ending{} : failure(reply.fault);
}

Result<Loop::Step> Loop::step() {
  const std::vector<tools::Tool> tools = offered_tools();
  if (const Step ending = limit_reached()) return ending;
  BERTH_TRY(take_steers());
  ++turn_.spending.steps;
  return after(ask_model(tools), tools);
}

Loop::Step Loop::limit_reached() {
  turn_.spending.out_of_time = turn_.out_of_time;
  if (turn_.stop.stop_requested() && !turn_.spending.out_of_time)
    return Ending{Outcome::interrupted};
  if (auto fault = overrun(turn_.budget, turn_.spending)) return failure(std::move(*fault));
  return std::nullopt;
}

Result<Loop::Step> Loop::after(models::Reply reply, const std::vector<tools::Tool>& tools) {
  // It is stored before any of its calls runs.
  if (!reply.message.blocks.empty()) BERTH_TRY(keep({.message = reply.message}));
  switch (reply.finish) {
    case Finish::done: break;
    case Finish::stopped: return limit_reached().value_or(Ending{Outcome::interrupted});
    case Finish::length:
      return failure({Cause::budget,
                      "the reply reached the model's limit on output tokens; send a "
                      "message to continue"});
    case Finish::too_long:
    case Finish::failed:
      if (reply.fault.cause == Cause::model) BERTH_TRY(drop_new_images());
      return failure(std::move(reply.fault));
  }
  if (reply.context_tokens) context_.measured(*reply.context_tokens);
  if (subagent_.empty()) turn_.client.filled(context_.tokens(), turn_.model.context_tokens());
  last_text_ = text_of(reply.message);

  bool has_calls = false;
  is_finished_ = false;
  for (const models::Block& block : reply.message.blocks) {
    if (block.kind != BlockKind::call) continue;
    has_calls = true;
    BERTH_TRY(run_call(block, tools));
  }
  if (has_calls && (!is_finished_ || turn_.stop.stop_requested())) return Step();
  if (!is_finished_ && subagent_.empty() && turn_.briefing.mode == Mode::autopilot) {
    if (const Step ending = limit_reached()) return ending;
    BERTH_TRY(keep({.message = text_message(Role::user, std::string(kCarryOn)), .own = true}));
    return Step();
  }
  return steers_ == nullptr || steers_->try_close() ? Step(Ending{}) : Step();
}

Result<> Loop::keep(Record record) {
  if (conversation_ != nullptr) BERTH_TRY(conversation_->append(record));
  if (record.message) context_.add(std::move(*record.message));
  if (record.context) context_.replace(std::move(*record.context));
  return {};
}

Result<> Loop::take_steers() {
  if (steers_ == nullptr) return {};
  Result<> kept;
  for (const Steer& steer : steers_->take()) {
    if (kept) kept = keep({.message = models::Message{.blocks = steer.blocks}});
    if (kept) request_.insert(request_.end(), steer.blocks.begin(), steer.blocks.end());
    steer.settle(kept.has_value());
  }
  return kept;
}

std::vector<tools::Tool> Loop::offered_tools() {
  std::vector<tools::Tool> tools = turn_.toolbox.tools(turn_.stop);
  if (subagent_.empty()) {
    const OwnActions actions{[this](const std::string& prompt) { return delegate(prompt); },
                             [this] { is_finished_ = true; }};
    for (tools::Tool& tool : own_tools(turn_.client, actions)) tools.push_back(std::move(tool));
  }
  for (const api::Tool& tool : turn_.host_tools) {
    const auto own = std::ranges::find(tools, tool.name, [](auto& one) { return one.spec.name; });
    if (own != tools.end()) tools.erase(own);
    tools.push_back(host_tool(tool));
  }
  if (turn_.briefing.mode == Mode::plan) {
    std::erase_if(tools, [](const tools::Tool& tool) { return !tool.read_only; });
  }
  return tools;
}

models::Reply Loop::ask_model(const std::vector<tools::Tool>& tools) {
  std::vector<models::ToolSpec> specs;
  specs.reserve(tools.size());
  for (const tools::Tool& tool : tools) specs.push_back(tool.spec);
  const auto ask = [&] {
    return call_model({system_, context_.messages(), specs, turn_.effort, turn_.headers}, true);
  };
  const bool can_compact = context_.messages().size() > 1;
  const bool is_full = context_.tokens() >= turn_.model.context_tokens() / 100 * kCompactAtPercent;
  if (can_compact && !is_full) {
    if (models::Reply reply = ask(); reply.finish != Finish::too_long) return reply;
  }
  if (!can_compact) return ask();
  turn_.client.notice("The context is nearly full, so the conversation is being summarized.",
                      subagent_);
  models::Reply summary = compact();
  // The context may be only nearly full, so a failure to compact need not be the turn's.
  if (summary.finish == Finish::done || (is_full && summary.finish != Finish::stopped))
    return ask();
  summary.message = {};
  return summary;
}

models::Reply Loop::call_model(const models::Request& request, bool is_shown) {
  Client& client = turn_.client;
  const models::Listener listener{.on_delta =
                                      [&](BlockKind kind, std::string_view text) {
                                        if (is_shown) client.say(kind, text, subagent_);
                                      },
                                  .on_retry =
                                      [&](const api::Fault& why) {
                                        client.retrying(why, subagent_);
                                        client.next_message();
                                      }};
  client.next_message();
  models::Reply reply = turn_.model.call(request, listener, turn_.stop);
  turn_.spending.add(reply.usage);
  client.used(reply.usage);
  return reply;
}

models::Reply Loop::compact(const std::string& wishes) {
  const std::string system =
      std::string(kSummarize) +
      (wishes.empty() ? "" : "\nThe user asks this of the summary: " + wishes);
  auto max_bytes =
      static_cast<std::size_t>(turn_.model.context_tokens()) * kTranscriptBytesPerToken;
  models::Reply reply{.finish = Finish::too_long};
  for (int tries = 0; tries < kMaxCompactionTries && reply.finish == Finish::too_long; ++tries) {
    std::string text = transcript(context_.messages(), max_bytes);
    max_bytes = text.size() / 3;
    const models::Message all = text_message(Role::user, std::move(text));
    reply = call_model({.system = system, .messages = {&all, 1}, .headers = turn_.headers}, false);
  }
  if (reply.finish != Finish::done && reply.finish != Finish::length) return reply;
  const std::string summary = text_of(reply.message);
  const Result<> kept = summary.empty()
                            ? fail(ErrorKind::agent, "the model's summary was empty; try again")
                            : keep({.context = {{after_compaction(summary, request_)}}});
  if (!kept) return {.finish = Finish::failed, .fault = {Cause::internal, kept.error().message}};
  turn_.client.compacted(subagent_);
  if (subagent_.empty()) turn_.client.filled(context_.tokens(), turn_.model.context_tokens());
  return {};
}

// A model that refuses an image would refuse every later request too.
Result<> Loop::drop_new_images() {
  std::vector<models::Message> messages(context_.messages().begin(), context_.messages().end());
  bool has_dropped = false;
  for (auto last = messages.rbegin(); last != messages.rend() && last->role != Role::assistant;
       ++last) {
    for (models::Block& block : last->blocks) {
      if (block.kind != BlockKind::image) continue;
      block = {.text = "(An image was here. The model refused the request that had it.)"};
      has_dropped = true;
    }
  }
  return has_dropped ? keep({.context = std::move(messages)}) : Result<>();
}

}  // namespace berth::builtin
