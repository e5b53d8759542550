// A toolbox in a scratch folder.
#pragma once

#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "io/file.h"
#include "io/system.h"
#include "schema/schema.h"
#include "tools/toolbox.h"

namespace berth::tools {

inline const std::string kPng("\x89PNG\r\n\x1a\n\0\0", 10);

class Tools : public testing::Test {
 protected:
  Tools() {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    std::filesystem::create_directories(workspace_.cwd);
    workspace_.on_notice = [this](const std::string& text) { notices_ += text + "\n"; };
    workspace_.on_background = [this](const std::string& command) {
      busy_ += command.empty() ? '-' : '+';
    };
    box_.emplace(workspace_);
  }

  ~Tools() override {
    box_.reset();
    std::filesystem::remove_all(root_);
  }

  std::string at(const std::string& name) const { return workspace_.cwd + "/" + name; }

  void make(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories(std::filesystem::path(at(name)).parent_path());
    ASSERT_TRUE(io::write_file(at(name), bytes));
  }

  std::string content(const std::string& name) const {
    return io::read_file(at(name), kMiB).value();
  }

  Result<Action> prepare(std::string_view name, const Object& arguments) {
    for (const Tool& tool : box_->tools({})) {
      if (tool.spec.name != name) continue;
      BERTH_TRY(check_arguments(tool.spec.schema, arguments));
      return tool.prepare(Json(arguments));
    }
    return fail(ErrorKind::not_found, "no such tool");
  }

  Outcome call(std::string_view name, const Object& arguments, const berth::tools::Run& run = {}) {
    const auto action = prepare(name, arguments);
    return action ? action->run(run) : Outcome{action.error().message, true};
  }

  // What a call that must fail says.
  std::string refusal(std::string_view name, const Object& arguments) {
    const Outcome outcome = call(name, arguments);
    EXPECT_TRUE(outcome.failed);
    return outcome.text;
  }

  std::string root_ =
      std::filesystem::canonical(testing::TempDir()) / ("berth-tools-" + io::random_uuid());
  Workspace workspace_{.cwd = root_ + "/work",
                       .environment = {{"PATH", "/usr/bin:/bin"}, {"HOME", root_}},
                       .overflow_folder = root_ + "/overflow"};
  std::string notices_;
  std::string busy_;
  std::optional<Toolbox> box_;
};

}  // namespace berth::tools
