#include "agent/own_tools.h"

#include "base/text.h"

namespace berth::builtin {
namespace {

constexpr std::size_t kMaxCallTitleBytes = 100;

constexpr std::string_view kAskSchema = R"({"type":"object","required":["question"],
  "additionalProperties":false,"properties":{
    "question":{"type":"string","minLength":1},
    "choices":{"type":"array","maxItems":20,"items":{"type":"string"}}}})";
constexpr std::string_view kPlanSchema = R"({"type":"object","required":["steps"],
  "additionalProperties":false,"properties":{
    "steps":{"type":"array","maxItems":100,"items":{"type":"object","required":["text"],
      "additionalProperties":false,"properties":{
        "text":{"type":"string"},
        "status":{"type":"string","enum":["pending","in_progress","completed"]}}}}}})";
constexpr std::string_view kTaskSchema = R"({"type":"object","required":["prompt"],
  "additionalProperties":false,"properties":{
    "prompt":{"type":"string","minLength":1,"description":"The whole task"},
    "description":{"type":"string","description":"A few words, for the user"}}})";
constexpr std::string_view kFinishSchema = R"({"type":"object","additionalProperties":false,
  "properties":{"summary":{"type":"string","description":"What was done, and what was not"}}})";

struct Own {
  std::string name;
  std::string description;
  std::string_view schema;
  std::function<std::string(View arguments)> title;
  std::function<tools::Outcome(View arguments, const tools::Run& run)> run;
};

tools::Tool tool_from(const Own& own) {
  return {.spec = {own.name, own.description, parse_json(own.schema).value().as_object()},
          .read_only = true,
          .prepare = [own](View arguments) -> Result<tools::Action> {
            return tools::Action{.kind = tools::Kind::think,
                                 .title = headline(own.title(arguments), kMaxCallTitleBytes),
                                 .run = [own, kept = arguments.json()](const tools::Run& run) {
                                   return own.run(kept, run);
                                 }};
          }};
}

tools::Outcome ask_user(Client& client, View arguments, const tools::Run& run) {
  api::Question question{.text = arguments["question"].string()};
  for (const View choice : arguments["choices"].items())
    question.choices.push_back({choice.string()});
  const auto answer = client.ask(question, run.stop);
  if (!answer) return {.text = answer.error().message, .failed = true};
  return {.text = "The user answered: " + *answer};
}

}  // namespace

std::vector<tools::Tool> own_tools(Client& client, const OwnActions& actions) {
  return {
      tool_from({"ask_user",
                 "Asks the user a question that only they can answer. They may pick one of the "
                 "choices, or answer in their own words.",
                 kAskSchema,
                 [](View arguments) { return "Ask: " + arguments["question"].string(); },
                 [&client](View arguments, const tools::Run& run) {
                   return ask_user(client, arguments, run);
                 }}),
      tool_from({std::string(kPlanTool),
                 "Shows the user your plan for a task of several steps. Send the whole plan again "
                 "as its steps change.",
                 kPlanSchema, [](View) { return "Plan"; },
                 [&client](View arguments, const tools::Run&) {
                   client.plan(arguments["steps"]);
                   return tools::Outcome{.text = "The plan is shown."};
                 }}),
      tool_from(
          {"task",
           "Gives a task to a sub-agent, and returns its report. It has your other tools, and "
           "sees nothing of this conversation.",
           kTaskSchema,
           [](View arguments) {
             return "Task: " +
                    arguments[arguments["description"] ? "description" : "prompt"].string();
           },
           [delegate = actions.delegate](View arguments, const tools::Run&) {
             return delegate(arguments["prompt"].string());
           }}),
      tool_from({"task_finish",
                 "Ends your turn. On autopilot, call it once the task is done or cannot be done. "
                 "Otherwise just reply.",
                 kFinishSchema, [](View) { return "Finish"; },
                 [finish = actions.finish](View arguments, const tools::Run&) {
                   finish();
                   const std::string summary = arguments["summary"].string();
                   return tools::Outcome{.text = summary.empty() ? "Finished." : summary};
                 }}),
  };
}

}  // namespace berth::builtin
