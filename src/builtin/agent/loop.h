// The agent's loop: call the model, run the tools that it calls, and go round until it is done.
#pragma once

#include <atomic>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "agent/budget.h"
#include "agent/client.h"
#include "agent/context.h"
#include "agent/prompts.h"
#include "agent/steers.h"
#include "api/types.h"
#include "models/model.h"
#include "tools/toolbox.h"

namespace berth::builtin {

// What the loop of a turn shares with those of its sub-agents.
struct Turn {
  Client& client;
  models::Model& model;
  tools::Toolbox& toolbox;
  std::set<std::string>& always_allowed;
  std::vector<api::Tool> host_tools;
  Briefing briefing;
  std::string effort;
  std::map<std::string, std::string> headers;
  Budget budget;
  std::stop_token stop;
  const std::atomic<bool>& out_of_time;  // Why `stop` is set, if not for a Stop.
  Spending spending;
};

class Loop {
 public:
  // The turn's own.
  Loop(Turn& turn, Context& context, Conversation& conversation, Steers& steers);
  // A sub-agent's, of which nothing is stored.
  Loop(Turn& turn, Context& context, std::string subagent);

  // Stores the user's request. Any failure leaves the context valid.
  Result<> begin(std::vector<models::Block> request);
  Ending run();
  // In place of those two. `wishes` say what to keep.
  Ending compact_now(const std::string& wishes);

 private:
  // Nothing while the turn goes on.
  using Step = std::optional<Ending>;

  Result<Step> step();
  Result<Step> after(models::Reply reply, const std::vector<tools::Tool>& tools);
  Step limit_reached();
  Result<> keep(Record record);
  Result<> take_steers();
  std::vector<tools::Tool> offered_tools();

  models::Reply ask_model(const std::vector<tools::Tool>& tools);
  models::Reply call_model(const models::Request& request, bool is_shown);
  // The reply that has the summary, or says why there is none.
  models::Reply compact(const std::string& wishes = {});
  Result<> drop_new_images();

  Result<> run_call(const models::Block& block, const std::vector<tools::Tool>& tools);
  tools::Outcome outcome_of(const Call& call);
  tools::Tool host_tool(const api::Tool& tool);
  tools::Outcome delegate(const std::string& prompt);

  Turn& turn_;
  Context& context_;
  Conversation* conversation_ = nullptr;
  Steers* steers_ = nullptr;
  std::string subagent_;
  std::string system_;
  std::vector<models::Block> request_;  // With the steers that followed it.
  const Call* running_call_ = nullptr;
  std::string last_text_;
  bool is_finished_ = false;
};

}  // namespace berth::builtin
