// The course of a tool call: check it, ask for approval, run it, and store its one result.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "agent/loop.h"
#include "agent/own_tools.h"
#include "base/ids.h"
#include "base/text.h"
#include "schema/schema.h"

namespace berth::builtin {
namespace {

constexpr std::size_t kMaxAlwaysAllowed = 1000;

Result<tools::Action> prepare(Call& call, std::string_view arguments,
                              const std::vector<tools::Tool>& tools) {
  const auto tool = std::ranges::find(tools, call.name, [](auto& one) { return one.spec.name; });
  if (tool == tools.end()) {
    std::vector<std::string_view> names;
    names.reserve(tools.size());
    for (const tools::Tool& one : tools) names.emplace_back(one.spec.name);
    return fail(ErrorKind::invalid,
                fmt::format("there is no tool \"{}\" now; use one of {}",
                            headline(call.name, kMaxQuotedBytes), fmt::join(names, ", ")));
  }
  auto input = parse_json(trim(arguments).empty() ? "{}" : arguments);
  if (!input)
    return fail(ErrorKind::invalid, "the arguments are no JSON: " + input.error().message);
  call.input = std::move(*input);
  BERTH_TRY(check_arguments(tool->spec.schema, call.input));
  return tool->prepare(call.input);
}

// A repeat is the same tool on the same file, or else with the same input.
std::string rule_of(const Call& call) {
  const std::string& path = call.action.path;
  return fingerprint(call.name + '\n' + (path.empty() ? print_canonical_json(call.input) : path));
}

tools::Outcome refusal(std::string text) { return {.text = std::move(text), .failed = true}; }

}  // namespace

Result<> Loop::run_call(const models::Block& block, const std::vector<tools::Tool>& tools) {
  Call call{.id = block.id, .name = block.name, .subagent = subagent_};
  auto action = prepare(call, block.text, tools);
  const bool is_shown = !turn_.stop.stop_requested() && !(action && call.name == kPlanTool);
  call.action = action.value_or(tools::Action{.title = headline(call.name, kMaxQuotedBytes)});
  if (is_shown) turn_.client.begin_call(call);
  tools::Outcome outcome =
      action ? outcome_of(call) : refusal(turn_.toolbox.fit(action.error().message));
  if (is_shown) turn_.client.end_call(call, outcome);

  models::Message result = text_message(models::Role::tool, std::move(outcome.text));
  result.blocks.insert(result.blocks.end(), outcome.images.begin(), outcome.images.end());
  result.call = call.id;
  result.failed = outcome.failed;
  return keep(
      {.message = std::move(result), .action = call.action.title, .kind = call.action.kind});
}

tools::Outcome Loop::outcome_of(const Call& call) {
  const std::stop_token& stop = turn_.stop;
  Approval approval{.allowed = true};
  if (call.action.asks && !stop.stop_requested() && !turn_.always_allowed.contains(rule_of(call))) {
    approval = turn_.client.approve(call, stop);
  }
  if (stop.stop_requested()) return refusal("This did not run: the turn was stopped.");
  if (!approval.allowed) {
    return refusal(turn_.toolbox.fit(
        "The user denied this." + (approval.reason.empty() ? "" : " Reason: " + approval.reason)));
  }
  if (approval.always && turn_.always_allowed.size() < kMaxAlwaysAllowed) {
    turn_.always_allowed.insert(rule_of(call));
  }
  running_call_ = &call;
  return call.action.run({stop, [&](std::string_view text) { turn_.client.output(call, text); }});
}

// A host tool's owner asks for approval itself.
tools::Tool Loop::host_tool(const api::Tool& tool) {
  const auto run = [this](const tools::Run& running) {
    const HostToolResult result = turn_.client.call_host_tool(*running_call_, running.stop);
    if (result.ends_turn) is_finished_ = true;
    return tools::Outcome{.text = turn_.toolbox.fit(result.text), .failed = result.failed};
  };
  return {.spec = {tool.name, tool.description, tool.schema},
          .prepare = [run, name = tool.name](View) {
            return tools::Action{.title = name, .run = run};
          }};
}

tools::Outcome Loop::delegate(const std::string& prompt) {
  Context context;
  Loop child(turn_, context, running_call_->id);
  if (const Result<> begun = child.begin({{.text = prompt}}); !begun) {
    return refusal(begun.error().message);
  }
  const Ending ending = child.run();
  if (ending.fault) return refusal("The sub-agent failed: " + ending.fault->message);
  if (ending.outcome != api::Outcome::completed) return refusal("The sub-agent was stopped.");
  return {.text = turn_.toolbox.fit(child.last_text_)};
}

}  // namespace berth::builtin
