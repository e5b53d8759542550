// The tools that act on the conversation, and not on the machine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/client.h"

namespace berth::builtin {

// The client shows its steps, and not the call.
inline constexpr std::string_view kPlanTool = "plan";

struct OwnActions {
  std::function<tools::Outcome(const std::string& prompt)> delegate;
  std::function<void()> finish;
};

// ask_user, plan, task and task_finish. The client must outlive them.
std::vector<tools::Tool> own_tools(Client& client, const OwnActions& actions);

}  // namespace berth::builtin
