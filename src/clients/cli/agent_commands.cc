// agents and models.
#include <fmt/format.h>

#include <future>

#include "cli/session_commands.h"
#include "views/table.h"
#include "views/views.h"

namespace berth::cli {
namespace {

// An entry of agent/list with what the agent says of itself, or with why it does not.
Json describe(const io::Paths& paths, Object params, Json agent) {
  if (!View(agent)["installed"].is_true()) return agent;
  params["agent"] = View(agent)["agent"].text();
  const auto description = client::Client(paths).call("agent/describe", params);
  merge(agent.as_object(), description ? View(*description).object()
                                       : Object{{"problem", description.error().message}});
  return agent;
}

Result<Exit> run_agents(Context& context) {
  const auto described = describe_agents(context);
  BERTH_TRY(described);
  const Array& agents = *described;

  std::vector<views::Row> rows;
  std::string problems;
  std::string sandboxes;
  for (const View agent : agents) {
    views::Cell status{"ready", Ink::green};
    if (agent["problem"]) {
      status = agent["installed"].is_true() ? views::Cell{"not ready", Ink::yellow}
                                            : views::Cell{"not installed", Ink::dim};
      problems += context.style().quote(
          fmt::format("{}: {}", agent["agent"].text(), agent["problem"].text()), Ink::dim);
    }
    if (agent["installed"].is_true()) {
      const char* other =
          agent["capabilities"]["sandbox"].is_true() ? "The agent enforces it." : "It is refused.";
      sandboxes +=
          context.style().quote(fmt::format("{}: {}", agent["agent"].text(),
                                            agent["sandbox"] ? agent["sandbox"].text() : other),
                                Ink::dim);
    }
    rows.push_back({{agent["agent"].string(), Ink::bold},
                    {agent["version"].string()},
                    {agent["protocol"].string()},
                    status,
                    {views::abilities_of(agent)}});
  }
  // Capabilities are what it is for, so they are not cut to the terminal's width.
  const Style wide{.colour = context.style().colour};
  return context.report(
      Json(agents),
      views::render_table(wide, {"AGENT", "VERSION", "PROTOCOL", "STATUS", "CAPABILITIES"},
                          std::move(rows)) +
          "\nWith --sandbox workspace:\n" + sandboxes + (problems.empty() ? "" : "\n" + problems));
}

Result<Exit> run_models(Context& context) {
  const auto description = context.call("agent/describe", whereabouts(context.arguments()));
  BERTH_TRY(description);
  const View agent = *description;
  if (agent["problem"] && agent["models"].items().empty()) {
    return fail(ErrorKind::agent, agent["problem"].string());
  }
  if (agent["models"].items().empty())
    return context.report(agent["models"], "The agent lists no models.\n");
  std::vector<views::Row> rows;
  for (const View model : agent["models"].items()) {
    const bool is_default = model["id"].text() == agent["model"].text();
    rows.push_back({{model["id"].string(), Ink::bold},
                    {is_default ? "yes" : "", Ink::green},
                    {model["name"].string()},
                    {model["description"].string(), Ink::dim}});
  }
  return context.report(
      agent["models"],
      views::render_table(context.style(), {"MODEL", "DEFAULT", "NAME", "DESCRIPTION"},
                          std::move(rows)));
}

}  // namespace

Result<Array> describe_agents(Context& context) {
  const Object params = whereabouts(context.arguments());
  const auto listing = context.call("agent/list", params);
  BERTH_TRY(listing);
  // Some take seconds to start, so all start at once.
  std::vector<std::future<Json>> described;
  for (const Json& agent : View(*listing)["agents"].items()) {
    described.push_back(std::async(std::launch::async, describe, *context.paths(), params, agent));
  }
  Array agents;
  for (std::future<Json>& agent : described) agents.push_back(agent.get());
  return agents;
}

Group agent_commands() {
  return {"Agents",
          {{.name = "agents",
            .summary = "List the agents, with their versions and capabilities",
            .details = "Each one that is installed is started for a moment, and asked.",
            .examples = {{"berth agents", "Which can I use here?"}},
            .run = run_agents},
           {.name = "models",
            .summary = "List an agent's models",
            .operands = {agent_operand()},
            .options = {{"--account", "ACCOUNT", "Ask as this account"}},
            .examples = {{"berth models claude", "Then: berth new claude --model MODEL"}},
            .run = run_models},
           account_command(),
           trust_command()}};
}

}  // namespace berth::cli
